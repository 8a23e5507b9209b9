"""How a client and the controller in one home folder find and recognise each other."""

import base64
import hashlib
import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

import fumehood_runner
from fumehood_runner.home import when_free, write_private
from fumehood_runner.text import as_text

# The exit code of a controller that found another one running.
ALREADY_RUNNING = 3
# The variables that a controller reads once, as it starts.
_SETTING_PREFIXES = (
    "DOCKER_",
    "PIP_INDEX",
    "PIP_CONFIG",
    "UV_INDEX",
    "UV_DEFAULT",
    "NPM_CONFIG_REG",
    "GOPROXY",
    "SEMGREP_URL",
    "SSL_CERT",
)


def read_token(home: Path) -> str:
    return _read_line(home / "token")


def ensure_token(home: Path) -> str:
    if not read_token(home):
        write_private(home / "token", secrets.token_urlsafe(32).encode() + b"\n")
    return read_token(home)


def read_address(home: Path) -> str:
    """Where the controller last listened."""
    return _read_line(home / "address")


def write_address(home: Path, address: str) -> None:
    write_private(home / "address", address.encode() + b"\n")


def read_certificate_hash(home: Path) -> str:
    return _read_line(home / "certificate-hash")


def write_certificate_hash(home: Path, certificate: bytes) -> None:
    """`certificate` is a PEM file, in which the controller's own comes first."""
    first = certificate.partition(b"BEGIN CERTIFICATE-----")[2].partition(b"-----")[0]
    write_private(home / "certificate-hash", hashlib.sha256(base64.b64decode(first)).hexdigest().encode() + b"\n")


def proof(token: str, challenge: str) -> str:
    """Shows that a listener knows the token, before it is sent the token or any source code."""
    return hmac.new(token.encode(), b"health " + challenge.encode(), "sha256").hexdigest()


def fingerprint(home: Path) -> str:
    """Differs when a running controller is out of date: in its code, its settings or its environment."""
    files = (Path(fumehood_runner.__file__), home / "settings.yaml")
    stamps = [(status.st_mtime_ns, status.st_size) for status in (path.stat() for path in files if path.exists())]
    names = (
        name for name in os.environ if name.upper().startswith(_SETTING_PREFIXES) or name.upper().endswith("_PROXY")
    )
    variables = sorted((name, os.environ[name]) for name in names)
    # Keyed, because it is public and a proxy's address can hold a password.
    return hmac.new(read_token(home).encode(), repr((stamps, variables)).encode(), "sha256").hexdigest()[:16]


def _read_line(path: Path) -> str:
    with suppress(FileNotFoundError):
        return as_text(when_free(path.read_bytes)).strip()
    return ""
