"""Makes a snapshot of a repository on any host that the controller may reach."""

from pydantic import ValidationError

from ..errors import InvalidInput
from ..git_source import Fetched, GitFailed, GitSource, fetch
from ..progress import Progress
from ..services import Services
from ..snapshots.store import SnapshotStore
from .connections import Connections, shown


def fetch_source(
    url: str, ref: str | None, connections: Connections, services: Services, store: SnapshotStore, progress: Progress
) -> Fetched:
    """One commit, with no history. The snapshot is the result's `head`."""
    source, host = checked_source(url, ref), connections.for_git(url)
    try:
        return fetch(source, [host.route], services, store, progress)
    except GitFailed as said:
        advice = host.advice("read the repository")
        raise InvalidInput(
            f"git could not fetch {source.ref} from {url}: {host.scrub(str(said))} Check the address and the ref. "
            f"{advice}"
        ) from None


def checked_source(url: str, ref: str | None) -> GitSource:
    try:
        return GitSource(url=url, ref=ref or "HEAD")
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("ref",):
            raise InvalidInput(f"{shown(ref or '')!r} is not a branch, a tag or a full commit id.") from None
        raise InvalidInput(
            f"{shown(url)} cannot be cloned. Give the repository's https:// address, with no user or password: "
            "those go in a connection."
        ) from None
