"""Splits a change into parts that each fit in one prompt. Nothing is cut: what does not fit is named."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..results import FileDiff

PART_BYTES = 90_000
# Reviewed last, so that it is these that are left when a change is too large.
_GENERATED = (".lock", "-lock.json", "-lock.yaml", ".sum", ".min.js", ".min.css", ".map", ".snap", ".svg")


@dataclass
class Part:
    paths: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    size: int = 0


@dataclass
class Plan:
    parts: list[Part] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    # Files that are wholly or partly past the last part.
    left_over: list[str] = field(default_factory=list)


def plan_parts(diffs: Iterable[FileDiff], max_parts: int) -> Plan:
    plan, generated = Plan(), []
    for diff in diffs:
        if diff.hunks is None:
            plan.unreadable.append(diff.path)
        elif diff.path.endswith(_GENERATED):
            generated.append(diff)
        else:
            _place(diff, plan, max_parts)
    for diff in generated:
        _place(diff, plan, max_parts)
    return plan


def _place(diff: FileDiff, plan: Plan, max_parts: int) -> None:
    for piece in _pieces(diff):
        size = len(piece.encode())
        if not plan.parts or plan.parts[-1].size + size > PART_BYTES:
            if len(plan.parts) == max_parts:
                plan.left_over.append(diff.path)
                return
            plan.parts.append(Part())
        part = plan.parts[-1]
        part.paths.append(diff.path)
        part.pieces.append(piece)
        part.size += size


def _pieces(diff: FileDiff) -> Iterator[str]:
    rest, heading = (diff.hunks or "").encode(), f"=== {diff.heading}\n"
    room, start = PART_BYTES - len(heading.encode()) - 20, 0
    while True:
        end = start + room
        if end < len(rest):
            # At a hunk if that wastes little, else at a line, else between two characters.
            at_line = max(rest.rfind(b"\n@@", start + room // 2, end), 0) or rest.rfind(b"\n", start, end)
            end = at_line + 1 if at_line > start else next(at for at in range(end, 0, -1) if rest[at] & 0xC0 != 0x80)
        yield heading + rest[start:end].decode()
        if (start := end) >= len(rest):
            return
        heading = f"\n=== {diff.heading}, continued\n"
