"""Projects on disk."""

import os
import subprocess
from textwrap import dedent


class Project(os.PathLike):
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def __fspath__(self):
        return str(self.root)

    __str__ = __fspath__

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None removes a file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return self

    def commit(self, files=None):
        if not (self.root / ".git").exists():
            self.git("init", "--initial-branch=main")
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=A commit")
        return self

    def git(self, *arguments):
        settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
        # After a large commit, git would repack in the background while the test reads the repository.
        settings += ["gc.auto=0", "maintenance.auto=false"]
        done = subprocess.run(
            ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, arguments)],
            cwd=self.root,
            env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
