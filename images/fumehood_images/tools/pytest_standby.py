"""A sitecustomize.py that imports pytest while the workspace is empty, then waits for the job.

It lets the run go on only if every import so far would have found the same file with the workspace there. Otherwise
it exits, and the job starts its command in the usual way.
"""

from __future__ import annotations

import os
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_HERE = os.path.dirname(__file__)


class Lookups:
    """Notes each top-level name that is looked for. One that is missing now could be in the workspace."""

    def __init__(self) -> None:
        self.names = {name for name in sys.modules if "." not in name} - {"__main__", __name__}

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if path is None:
            self.names.add(name)


def origin(name: str) -> object:
    specs: list[ModuleSpec | None] = [finder.find_spec(name, None) for finder in sys.meta_path]
    return next(((spec.origin, list(spec.submodule_search_locations or ())) for spec in specs if spec), None)


def import_pytest() -> set[str]:
    sys.meta_path.insert(0, lookups := Lookups())
    __import__("pytest")
    for plugin in sys.modules["_pytest.config"].default_plugins:
        __import__(f"_pytest.{plugin}")
    sys.meta_path.remove(lookups)
    return lookups.names


def take_in_project(prefix: str) -> None:
    """Does what starting Python would have done, had the project been installed by then."""
    sys.path_importer_cache.clear()
    for folder in [each for each in sys.path if each.startswith(f"{prefix}/")]:
        later = sys.path[sys.path.index(folder) + 1 :]
        del sys.path[sys.path.index(folder) :]
        site.addsitedir(folder)
        sys.path += [each for each in later if each not in sys.path]


def stand_by(port: int, prefix: str) -> bool:
    import _socket

    # The loader has already looked where these point.
    if any(name.startswith("LD_") for name in os.environ):
        return False
    origins = {"sitecustomize": None, **{name: origin(name) for name in import_pytest()}}
    folder, server = os.getcwd(), _socket.socket()
    server.bind(("127.0.0.1", port))
    server.listen()
    connection = server._accept()[0]  # type: ignore[attr-defined]
    server.close()
    # The folder may have been made anew.
    os.chdir(folder)
    take_in_project(prefix)
    # `python -m` is about to put it there.
    sys.path.insert(0, folder)
    same = all(origin(name) == was for name, was in origins.items())
    del sys.path[0]
    programs = os.listdir(f"{prefix}/bin") if os.path.isdir(f"{prefix}/bin") else []
    if not same or any(name.startswith(("python", "pytest")) for name in programs):
        return False
    os.write(connection, b"+")
    # The side that closes first leaves the port in use for a minute.
    os.read(connection, 1)
    os.close(connection)
    return True


if __name__ == "sitecustomize":
    sys.path.remove(_HERE)
    os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"][len(_HERE) + 1 :]
    try:
        ready = stand_by(int(os.environ.pop("FUMEHOOD_STANDBY_PORT")), os.environ.pop("FUMEHOOD_PREFIX"))
    except BaseException:
        ready = False
    if not ready:
        os.write(2, b"\n")
        os._exit(1)
    # Python takes this to mean that there is no such module.
    raise ImportError(name=__name__)
