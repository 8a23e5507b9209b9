"""Sends each of the controller's own requests directly, or through the operator's proxy."""

import ssl
from functools import cache, lru_cache

import httpx
from requests.utils import get_environ_proxies, select_proxy

_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=64)


class ProxyTransport(httpx.BaseTransport):
    """httpx would not start beside a SOCKS proxy in ALL_PROXY, or an IPv6 range in NO_PROXY, used or not."""

    def __init__(self, trust: ssl.SSLContext, proxy: str | None) -> None:
        self._proxy_for = lru_cache(lambda origin: proxy or _from_environment(origin))
        self._through = cache(lambda chosen: httpx.HTTPTransport(verify=trust, proxy=chosen, limits=_LIMITS))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxy = self._proxy_for(f"{request.url.scheme}://{request.url.netloc.decode()}")
        return self._through(proxy).handle_request(request)


def _from_environment(origin: str) -> str | None:
    if not (proxy := select_proxy(origin, get_environ_proxies(origin))):
        return None
    if not (address := proxy if "://" in proxy else f"http://{proxy}").lower().startswith(("http://", "https://")):
        raise httpx.ProxyError("the environment names a proxy that is not HTTP; set HTTPS_PROXY to one that is")
    return address
