"""Trees of files for property tests: in memory, on disk, and as Hypothesis makes them."""

import os

from hypothesis import strategies as st

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
_NAMES = st.sampled_from(["a", "b", "a b", "价格.py", 'q"uote', "back\\slash", "tab\t", "line\nend", " b", "-x", "é "])
_LINES = st.sampled_from(
    [b"one\n", b"two\n", b"\n", b"-- a\n", b"++ b\n", b"crlf\r\n", b"\xbc\xdb\n", b"\\ x\n", b"\r"]
)
_TEXT = st.builds(lambda lines, end: b"".join(lines) + end, st.lists(_LINES, max_size=25), st.sampled_from([b"", b"z"]))
_BINARY = st.builds(lambda tail: bytes(range(256)) * 3 + tail, st.binary(max_size=20))
_VERSIONS = st.one_of(
    st.tuples(st.sampled_from([FILE, FILE, EXECUTABLE]), st.one_of(_TEXT, _TEXT, _BINARY)),
    st.tuples(st.just(LINK), st.sampled_from([b"a", b"../nowhere"])),
)


def _well_shaped(files):
    # git cannot put a folder where a link leads to itself.
    files = {path: file for path, file in files.items() if file != (LINK, os.path.basename(path).encode())}
    return {path: file for path, file in files.items() if not any(other.startswith(f"{path}/") for other in files)}


@st.composite
def tree_pairs(draw):
    """Two maps from a path to its mode and content, with files that are added, edited, moved and removed."""
    paths = st.lists(_NAMES, min_size=1, max_size=2).map("/".join)
    before = _well_shaped(draw(st.dictionaries(paths, _VERSIONS, max_size=5)))
    after = draw(st.dictionaries(paths, _VERSIONS, max_size=2))
    for path, (mode, content) in before.items():
        cut = draw(st.integers(0, len(content)))
        edited = content if mode == LINK else content[:cut] + draw(_LINES) + content[cut + draw(st.integers(0, 9)) :]
        choices = [{}, {path: (mode, content)}, {path: (mode, edited)}, {path: (EXECUTABLE, content)}]
        after |= draw(st.sampled_from([*choices, {draw(paths): (mode, content)}, {path: draw(_VERSIONS)}]))
    return before, _well_shaped(after)


def write_tree(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for path, (mode, content) in files.items():
        (file := root / path).parent.mkdir(parents=True, exist_ok=True)
        if mode == LINK:
            file.symlink_to(content.decode())
        else:
            file.write_bytes(content)
            file.chmod(int(mode[3:], 8))
    return root


def read_tree(root):
    files = {}
    for file in root.rglob("*"):
        if ".git" in (path := file.relative_to(root)).parts:
            continue
        if file.is_symlink():
            files[str(path)] = LINK, os.readlink(file).encode()
        elif file.is_file():
            files[str(path)] = EXECUTABLE if file.stat().st_mode & 0o100 else FILE, file.read_bytes()
    return files
