"""One repository of an image registry, through the OCI distribution API."""

import hashlib
import json
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import IO, Any
from urllib.request import parse_http_list, parse_keqv_list

import httpx
from docker.auth import load_config
from docker.errors import DockerException

from fumehood_images.attendant.wire import CHUNK

from ...broker.downloads import basic
from ...errors import EngineError
from ...text import one_line

Document = dict[str, Any]

OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
_INDEXES = ("application/vnd.oci.image.index.v1+json", "application/vnd.docker.distribution.manifest.list.v2+json")
_ACCEPT = {"accept": ", ".join((OCI_MANIFEST, DOCKER_MANIFEST, *_INDEXES))}
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: "Run `docker login` for it, or set kubernetes.registry_login in settings.yaml.",
    HTTPStatus.FORBIDDEN: "Let the controller's account pull, push and delete there.",
    HTTPStatus.METHOD_NOT_ALLOWED: "Turn on deletion in the registry.",
}


class Registry:
    def __init__(self, address: str, login_file: Path | None, client: httpx.Client) -> None:
        url = httpx.URL(address if "://" in address else f"https://{address}")
        self._host = url.netloc.decode()
        self._repository = url.path.strip("/")
        self._root = url.join(f"/v2/{self._repository}/")
        self._login_file = login_file
        self._client = client
        self._authorization: dict[str, str] = {}
        self.name = f"{self._host}/{self._repository}"

    def login(self) -> dict[str, str]:
        """As `docker login` left it. Read anew each time, because a credential helper's answers expire."""
        try:
            found = load_config(str(self._login_file) if self._login_file else None).resolve_authconfig(self._host)
        except (DockerException, ValueError, TypeError, AttributeError) as error:
            advice = _ADVICE[HTTPStatus.UNAUTHORIZED]
            raise EngineError(f"The login for {self._host} cannot be read ({type(error).__name__}). {advice}") from None
        return {name.lower(): value for name, value in (found or {}).items() if value}

    def ping(self) -> None:
        self._call("GET", "/v2/")

    def tags(self) -> Iterator[str]:
        page: str | None = "tags/list"
        while page and (reply := self._call("GET", page, may_be_missing=True)).is_success:
            yield from self._document(reply).get("tags") or ()
            page = reply.links.get("next", {}).get("url")

    def manifest(self, reference: str) -> tuple[str, Document] | None:
        """With its digest."""
        reply = self._call("GET", f"manifests/{reference}", _ACCEPT, may_be_missing=True)
        return (_digest(reply.content), self._document(reply)) if reply.is_success else None

    def config(self, digest: str) -> Document:
        return self._document(self._call("GET", f"blobs/{digest}"))

    def put_manifest(self, tag: str, manifest: Document) -> None:
        self._call("PUT", f"manifests/{tag}", {"content-type": manifest["mediaType"]}, json.dumps(manifest).encode())

    def put_blob(self, file: IO[bytes]) -> Document:
        """Returns its digest and size."""
        hashed = hashlib.sha256()
        for piece in _Pieces(file):
            hashed.update(piece)
        digest, size = f"sha256:{hashed.hexdigest()}", file.tell()
        begun = self._call("POST", "blobs/uploads/")
        place = begun.url.join(begun.headers.get("location", "")).copy_merge_params({"digest": digest})
        headers = {"content-type": "application/octet-stream", "content-length": str(size)}
        self._call("PUT", str(place), headers, _Pieces(file))
        return {"digest": digest, "size": size}

    def remove(self, tag: str) -> None:
        """The registry frees the layers when it next collects its garbage."""
        if found := self.manifest(tag):
            self._call("DELETE", f"manifests/{found[0]}", may_be_missing=True)

    def _call(
        self,
        method: str,
        path: str,
        headers: dict[str, str] | None = None,
        content: "bytes | _Pieces | None" = None,
        *,
        may_be_missing: bool = False,
    ) -> httpx.Response:
        url = self._root.join(path)
        is_own = (url.scheme, url.netloc) == (self._root.scheme, self._root.netloc)
        send = partial(self._client.request, method, url, content=content, follow_redirects=True)
        try:
            reply = send(headers=(headers or {}) | (self._authorization if is_own else {}))
            if reply.status_code == HTTPStatus.UNAUTHORIZED and is_own and reply.url.netloc == url.netloc:
                self._authorization = self._meet(reply.headers.get("www-authenticate", ""))
                reply = send(headers=(headers or {}) | self._authorization)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise EngineError(
                f"The registry {self._host} did not answer ({one_line(str(error), 200)}). Check kubernetes.registry "
                "and network.extra_cas in settings.yaml. For plain HTTP, start its address with http://."
            ) from None
        if not reply.is_success and not (may_be_missing and reply.status_code == HTTPStatus.NOT_FOUND):
            raise self._refusal(reply)
        return reply

    def _meet(self, challenge: str) -> dict[str, str]:
        login = self.login()
        signed = {"authorization": basic(login.get("username", ""), login["password"])} if "password" in login else {}
        scheme, _, rest = challenge.partition(" ")
        if scheme.lower() != "bearer":
            return signed
        asked = parse_keqv_list([each for each in parse_http_list(rest) if "=" in each.rstrip("=")])
        if (realm := httpx.URL(asked.get("realm", ""))).scheme not in ("https", self._root.scheme):
            raise EngineError(
                f"The registry {self._host} asks for its password over plain HTTP. Give it TLS there too."
            )
        scopes = dict.fromkeys([f"repository:{self._repository}:pull,push", *asked.get("scope", "").split()])
        query = {"service": asked.get("service", ""), "scope": list(scopes)}
        if not (reply := self._client.get(realm.copy_merge_params(query), headers=signed)).is_success:
            raise self._refusal(reply)
        granted = self._document(reply)
        return {"authorization": f"Bearer {granted.get('token') or granted.get('access_token')}"}

    def _document(self, reply: httpx.Response) -> Document:
        try:
            return dict(reply.json())
        except (ValueError, TypeError):
            raise EngineError(
                f"{self._host} does not answer as an image registry does. Check kubernetes.registry in settings.yaml."
            ) from None

    def _refusal(self, reply: httpx.Response) -> EngineError:
        # The body stays out: it could repeat the credential.
        known = (text for status, text in _ADVICE.items() if status == reply.status_code)
        advice = next(known, "Check it, and kubernetes.registry in settings.yaml.")
        what = f"{reply.request.method} with {reply.status_code} {reply.reason_phrase}"
        return EngineError(f"The registry {self.name} answered {one_line(what, 100)}. {advice}")


class _Pieces:
    """A file's content, as often as a request has to be sent."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(partial(self._file.read, CHUNK), b"")


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
