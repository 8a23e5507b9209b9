"""Snapshots in memory, for tests that need no controller."""

from fumehood_runner.snapshots.store import Snapshot


class Contents(dict):
    """Stands in for the blob store, with each file's path as its id."""

    def add(self, content):
        self[blob := f"added {len(self)}"] = content
        return blob

    def read(self, blob):
        return self[blob] if isinstance(self[blob], bytes) else self[blob].encode()

    def sizes(self, blobs):
        return {blob: len(self[blob]) for blob in blobs}


def snapshot_of(files):
    return Snapshot("", {path: f"100644 {path}" for path in files}, 0, Contents(files))


def edit_kinds(ecosystem, path, *versions):
    before, after = (ecosystem.steering(snapshot_of({path: text}), path) for text in versions)
    return {kind for kind in before | after if before.get(kind) != after.get(kind)}
