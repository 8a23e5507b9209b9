"""Starts the attendant in a bare `python3`, so that a new version of it needs no new image."""

import json
from functools import cache

from .. import source
from .wire import SILENCE_SECONDS

_MODULES = ("wire", "relay", "files", "repository", "layer", "main")

_LOADER = f"""
import json, os, signal, sys, types
signal.signal(signal.SIGALRM, lambda *_: os._exit(1))
signal.alarm({SILENCE_SECONDS})
size, text = int(os.read(0, 10)), b""
while len(text) < size:
    text += os.read(0, size - len(text)) or sys.exit(1)
signal.alarm(0)
sys.modules["attendant"] = types.ModuleType("attendant")
for name, code in json.loads(text):
    module = sys.modules["attendant." + name] = types.ModuleType("attendant." + name)
    module.__package__ = "attendant"
    exec(compile(code, name, "exec"), vars(module))
module.main()
"""
COMMAND = ["python3", "-I", "-S", "-X", "utf8", "-c", _LOADER]


@cache
def program() -> bytes:
    """The first thing to send to COMMAND's input."""
    text = json.dumps([(name, source(f"attendant/{name}.py")) for name in _MODULES]).encode()
    return b"%010d" % len(text) + text
