"""What a run has made, in the forms that callers fetch."""

from ..errors import Conflict, NotFound, TooLarge
from ..snapshots.store import Snapshot, SnapshotStore
from ..snapshots.tree import blob_of, difference, mode_of
from ..text import size_text
from .model import LEDGER, TRACE, ChangedFile, FileVersion, RunArtifact
from .patches import MAX_BYTES, make_patch
from .store import RunStore


class Outputs:
    def __init__(self, store: RunStore, snapshots: SnapshotStore) -> None:
        self._store = store
        self._snapshots = snapshots

    def artifacts(self, run_id: str) -> list[RunArtifact]:
        """The valid ones first."""
        record = self._store.get(run_id)
        growing = [RunArtifact(name, len(self._joined(run_id, name))) for name in (LEDGER, TRACE)]
        return [*record.artifacts, *(each for each in growing if each.size), *record.earlier]

    def artifact(self, run_id: str, name: str, sha256: str | None = None) -> bytes:
        if name in (LEDGER, TRACE):
            return self._joined(run_id, name)
        record = self._store.get(run_id)
        kept = (*record.artifacts, *record.earlier)
        if not (found := next((each for each in kept if (sha256 or name) in (each.sha256, each.name)), None)):
            raise NotFound(f"Run {run_id} has no artifact {name[:200]!r}. `fumehood fix artifacts` lists them.")
        return self._store.read(run_id, found)

    def sides(self, run_id: str, head: str | None = None) -> tuple[Snapshot, Snapshot]:
        """The base, and the run's head or one that it had before."""
        record = self._store.get(run_id)
        if not record.run.base or not (head := head or record.run.head):
            raise Conflict(f"Run {run_id} is at {record.run.stage}, and has no change yet. Wait for P6 to end.")
        if head not in (record.run.head, *record.snapshots):
            raise NotFound(f"Run {run_id} has made no snapshot {head[:64]!r}. Its ledger lists them.")
        return self._snapshots.get(record.run.base), self._snapshots.get(head)

    def patch(self, run_id: str) -> bytes:
        return make_patch(*self.sides(run_id))

    def change(self, run_id: str, head: str | None) -> list[ChangedFile]:
        before, after = self.sides(run_id, head)
        entries = {path: (before.tree.get(path), new) for path, new in difference(before.tree, after.tree).items()}
        blobs = [blob_of(entry) for pair in entries.values() for entry in pair if entry]
        if sum(map(after.blobs.sizes(blobs).__getitem__, blobs)) > MAX_BYTES:
            raise TooLarge(f"The changed files hold over {size_text(MAX_BYTES)}, too much to send.")
        return [ChangedFile(path, *map(self._version, entries[path])) for path in sorted(entries)]

    def _version(self, entry: str | None) -> FileVersion | None:
        return FileVersion(mode_of(entry), self._snapshots.blobs.read(blob_of(entry))) if entry else None

    def _joined(self, run_id: str, file: str) -> bytes:
        return b"".join(line + b"\n" for line in self._store.lines(run_id, file))
