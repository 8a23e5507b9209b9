"""Gets a report on each file: from the cache, or from semgrep in a sandbox."""

import re
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import msgspec

from fumehood_images import source

from .. import __version__
from ..cache import Cache, key_of
from ..engines.base import INPUT, OUT
from ..errors import FumehoodError, InvalidInput, TooLarge
from ..sandbox.pool import Priming
from ..sandbox.sandbox import Command, Outcome, Sandbox
from ..snapshots.blobs import BlobStore
from ..snapshots.tree import FILE
from ..task import Task
from ..text import counted, one_line
from .image import SCAN
from .languages import TEXT_ANALYZERS, Languages, suffix_of
from .reports import FileReport, Gap, Target
from .rules import RuleSet, is_from_pack

MAX_FILE_BYTES = 10 << 20
RULE_SECONDS = 30
_TIMEOUTS_PER_FILE = 3
_MATCHES_PER_FILE = 100_000
_DRIVER = "tools/run_semgrep.py"
_SCRIPT = f"exec /usr/bin/python3 -I -S {INPUT}/run_semgrep.py {INPUT}/plan.json {INPUT}/rules.json {OUT}/report.json"
# Each batch is cached as it ends, so a scan that runs out of time does not start again from nothing.
_BATCH_FILES = 2000
_BATCH_BYTES = 16 << 20
_MAX_REPORT_BYTES = 128 << 20


class Stopped(FumehoodError):
    """semgrep did not get to the end."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__("semgrep failed. Its output follows.")
        self.outcome = outcome


@dataclass(frozen=True)
class _File:
    target: Target
    size: int
    languages: list[str]
    analyzers: list[str]


@dataclass(frozen=True)
class _RuleError:
    rule: str | None
    message: str


@dataclass(frozen=True)
class _Output:
    files: list[FileReport]
    errors: list[_RuleError]


def reports_on(
    task: Task, targets: Collection[Target], rules: RuleSet, languages: Languages
) -> dict[Target, FileReport]:
    cache = Cache(task.services.database, "scans", FileReport)
    scanner = key_of(__version__, SCAN.key, source(_DRIVER), rules.key)
    keys = {target: key_of(scanner, target.path, target.blob) for target in targets}
    stored = cache.get_many(keys.values())
    reports = {target: stored[key] for target, key in keys.items() if key in stored}
    if missing := [target for target in keys if target not in reports]:
        for fresh in _scan(task, missing, rules, languages):
            cache.put_many({keys[target]: report for target, report in fresh.items() if report.is_repeatable})
            reports |= fresh
    return reports


def _scan(
    task: Task, targets: list[Target], rules: RuleSet, languages: Languages
) -> Iterator[dict[Target, FileReport]]:
    blobs, files, oversized = task.head.blobs, [], {}
    sizes = blobs.sizes(target.blob for target in targets)
    for target in targets:
        own = languages.of(target.path, partial(_start, blobs, target.blob))
        if sizes[target.blob] > MAX_FILE_BYTES:
            binary = not own and b"\0" in _start(blobs, target.blob)
            oversized[target] = FileReport(gaps=(Gap("binary" if binary else "size"),))
        else:
            analyzers = [each for each in (*own, *TEXT_ANALYZERS) if each in rules.analyzers]
            files.append(_File(target, sizes[target.blob], own, analyzers))
    yield oversized
    if files:
        image = task.image(SCAN)
        task.progress.step(f"Scanning {counted(len(files), 'file')}")
        with task.sandbox(image, read_only=True, priming=Priming("scan")) as sandbox:
            deadline = time.monotonic() + task.timeout(task.config.scan.timeout)
            for batch in _batches(files):
                yield _scan_batch(task, sandbox, batch, rules, max(deadline - time.monotonic(), 0.001))


def _start(blobs: BlobStore, blob: str) -> bytes:
    return next(blobs.stream([blob]), b"")[:8000]


def _batches(files: list[_File]) -> Iterator[list[_File]]:
    batch: list[_File] = []
    size = 0
    for file in files:
        if len(batch) == _BATCH_FILES or size + file.size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    yield batch


def _scan_batch(
    task: Task, sandbox: Sandbox, files: list[_File], rules: RuleSet, seconds: float
) -> dict[Target, FileReport]:
    # Numbered, as base and head may share a path. The suffix stays, as it tells .tsx from .ts.
    named = {f"{number}{suffix_of(file.target.path)[:16]}": file for number, file in enumerate(files)}
    listing = [
        {"name": name, "path": file.target.path, "languages": file.languages, "analyzers": file.analyzers}
        for name, file in named.items()
    ]
    sandbox.load({name: f"{FILE} {file.target.blob}" for name, file in named.items()})
    sandbox.put(
        {
            "run_semgrep.py": source(_DRIVER),
            "plan.json": msgspec.json.encode({"files": listing, "flags": _flags(task, files)}),
            "rules.json": rules.document({analyzer for file in files for analyzer in file.analyzers}),
        }
    )
    if not (outcome := sandbox.run(Command(_SCRIPT, seconds))).ok:
        raise Stopped(outcome)
    if not (collected := sandbox.collect(OUT, ["report.json"], max_files=1, max_bytes=_MAX_REPORT_BYTES).files):
        raise TooLarge("The scan has too many findings to report. Narrow the rules, or add to scan.exclude.")
    output = msgspec.json.decode(collected["report.json"], type=_Output)
    broken = [_pack_gap(error, rules) for error in output.errors]
    reports = {}
    for file, report in zip(files, output.files, strict=True):
        gaps = [*report.gaps, *(gap for gap, analyzers in broken if not analyzers.isdisjoint(file.analyzers))]
        reports[file.target] = FileReport(report.matches, tuple(dict.fromkeys(gaps)))
    return reports


def _flags(task: Task, files: list[_File]) -> list[str]:
    limits = task.services.settings.limits
    # Left alone, semgrep counts the host's cores, and under a cap of one its workers starve into timeouts.
    workers = max(1, min(int(limits.cpus), task.services.engine.facts.cpus, len(files)))
    return [
        # Processes, as its threads stop for one another: two took as long as one, and twice the CPU.
        *("-use_parmap", "-j", str(workers)),
        *("-timeout", str(RULE_SECONDS), "-timeout_threshold", str(_TIMEOUTS_PER_FILE)),
        *("-max_memory", str(limits.memory * 3 // 4 >> 20), "-max_match_per_file", str(_MATCHES_PER_FILE)),
    ]


def _pack_gap(error: _RuleError, rules: RuleSet) -> tuple[Gap, frozenset[str]]:
    """A broken rule in a pack leaves a gap in the files that it is for. Any other is the user's to mend."""
    message = one_line(re.sub(r"\s+", " ", error.message), 600)
    if not (rule := rules.by_alias.get(error.rule or "")):
        raise InvalidInput(f"semgrep could not load the rules: {message} Check the files in scan.rules.")
    if not is_from_pack(rule):
        raise InvalidInput(f"{rule.origin}: semgrep refuses the rule {rule.id}. Mend or remove it. {message}")
    return Gap("rule", detail=f"{rule.origin} {rule.id}"), rule.analyzers
