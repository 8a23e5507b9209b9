"""Makes snapshots from a git URL, a ref and a patch. git runs in a sandbox, and the broker adds any credential."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Annotated

from pydantic import Field, StringConstraints

from .broker.broker import Access
from .broker.downloads import Downloads, Route
from .broker.proxy import Gate
from .engines.base import INPUT, OUT, PodSpec
from .environments import CERTIFICATE
from .errors import InvalidInput, TooLarge
from .images.layers import BASE
from .limits_text import ending_text
from .progress import Progress
from .sandbox.sandbox import Command
from .services import Services
from .settings import PlainAddress
from .snapshots.store import SnapshotStore
from .snapshots.tree import EXECUTABLE, FILE, LINK
from .text import one_line, size_text
from .yaml_model import Section

Ref = Annotated[str, StringConstraints(pattern=r"^\w[\w./+@-]*$", max_length=250)]
MAX_BYTES = 256 << 20
_SECONDS = 240
_PRELUDE = """
set -e
git init --quiet .
fetch() {
    git fetch --quiet --depth "${2:-1}" --no-tags -- "$URL" "$1" && git rev-parse --verify 'FETCH_HEAD^{commit}'
}
"""
_CLONE = f"""
git ls-remote --symref -- "$URL" HEAD "refs/heads/${{REF#refs/heads/}}" >{OUT}/refs
head=$(fetch "$REF")
base=$head
[ -z "$BASE" ] || base=$(fetch "$BASE")
git read-tree "$head"
[ ! -s {INPUT}/patch ] || git apply --cached {INPUT}/patch
tree=$(git write-tree)
echo "$base" >{OUT}/commit
git ls-tree -r -z "$base" >{OUT}/base
git ls-tree -r -z "$tree" >{OUT}/head
{{ git ls-tree -r "$base"; git ls-tree -r "$tree"; }} | awk '$2 == "blob" {{ print $3 }}' | sort -u |
    git cat-file --batch='%(objectsize)' >{OUT}/blobs
"""


class GitSource(Section):
    url: PlainAddress
    """Below an address in the operator's network.git."""
    ref: Ref = "HEAD"
    """A branch, tag or full commit id."""
    patch: str = Field(default="", max_length=1_900_000)
    """A diff to apply to `ref`, as `git diff --binary` writes it."""
    base: Ref | None = None
    """What to compare with. By default, `ref` without the patch."""


@dataclass(frozen=True)
class Cloned:
    head: str
    base: str
    base_name: str
    project: str


@dataclass(frozen=True)
class Fetched:
    head: str
    base: str
    # The base's.
    commit: str
    # None if the ref is a tag or a commit.
    branch: str | None
    default_branch: str | None


class GitFailed(InvalidInput):
    """The message is what git said. The caller knows what to advise."""


def clone(source: GitSource, services: Services, store: SnapshotStore) -> Cloned:
    routes = [Route.to(address, git=True) for address in services.settings.network.git]
    if not any(route.covers(source.url) for route in routes):
        raise InvalidInput(
            f"This controller does not clone {source.url}. Add its host to network.git in settings.yaml."
        )
    try:
        got = fetch(source, routes, services, store, Progress(lambda event: None))
    except GitFailed as said:
        raise InvalidInput(
            f"git could not fetch or patch {source.url}: {said} Check the ref, the patch, and the credential in "
            "network.git."
        ) from None
    return Cloned(got.head, got.base, f"{source.base or source.ref} ({got.commit[:8]})", project_name(source.url))


def project_name(url: str) -> str:
    return url.rstrip("/").removesuffix(".git").rstrip("/").rpartition("/")[2][:200]


def fetch(
    source: GitSource, routes: Sequence[Route], services: Services, store: SnapshotStore, progress: Progress
) -> Fetched:
    given = {"URL": source.url, "REF": source.ref, "BASE": source.base or ""}
    gate = Downloads(services.broker.client, routes)
    files = run_git(_CLONE, given, {"patch": source.patch.removeprefix("\ufeff")}, gate, services, progress)
    store.blobs.add_all(_records(io.BytesIO(files["blobs"])))
    base, head = store.add(_tree(files["base"])), store.add(_tree(files["head"]))
    refs, wanted = files["refs"].decode(errors="replace"), source.ref.removeprefix("refs/heads/")
    default = match[1] if (match := re.search(r"^ref: refs/heads/(\S+)\tHEAD$", refs, re.MULTILINE)) else None
    branch = default if wanted == "HEAD" else wanted if f"\trefs/heads/{wanted}\n" in refs else None
    return Fetched(head, base, files["commit"].decode().strip(), branch, default)


def run_git(
    script: str,
    variables: Mapping[str, str],
    inputs: Mapping[str, str | bytes],
    gate: Gate,
    services: Services,
    progress: Progress,
) -> dict[str, bytes]:
    """Run `script` in an empty repository, where `fetch REF [DEPTH]` reads from $URL. Returns the files in /out."""
    image = services.images.get(BASE, progress)
    given = Access((), {}).variables(CERTIFICATE) | {"GIT_TERMINAL_PROMPT": "0", **variables}
    most = min(MAX_BYTES, services.settings.limits.snapshot)
    with services.sandboxes.open(PodSpec(image, image), progress.cancellation, progress.setup) as sandbox:
        sandbox.put({"broker.pem": services.broker.authority.certificate, **inputs})
        services.broker.open(sandbox, gate, progress.refusals)
        outcome = sandbox.run(Command(_PRELUDE + script, _SECONDS, variables=given))
        if not outcome.ok:
            raise GitFailed(one_line(outcome.output, 600).strip() or ending_text(outcome.ended))
        found = sandbox.collect(OUT, ["*"], max_files=5, max_bytes=most)
    if found.left_out:
        raise TooLarge(f"{variables['URL']} holds over {size_text(most)}. Clone it, and check the folder instead.")
    return found.files


def _records(blobs: IO[bytes]) -> Iterator[tuple[IO[bytes], int]]:
    while line := blobs.readline():
        if line.strip().isdigit():
            yield blobs, int(line)


def _tree(listing: bytes) -> dict[str, str | None]:
    """Submodules are left out."""
    entries = (entry.decode(errors="surrogateescape").partition("\t") for entry in listing.split(b"\0") if entry)
    return {path: f"{head[:6]} {head[-40:]}" for head, _, path in entries if head[:6] in (FILE, EXECUTABLE, LINK)}
