"""One HTTP exchange that ends by a deadline, whatever the server does."""

import base64
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from prespawn_builtin.models.addresses import is_loopback

# After its socket is shut the thread ends at once, unless it is still looking up a name, which nothing can interrupt.
_GRACE_SECONDS = 0.05


class FetchError(Exception):
    """There is no reply. The message never holds a header or a part of the address."""


class Silence(FetchError):
    """The deadline came first."""


class Garbled(FetchError):
    """Something answered, but not with a reply that can be used."""


class Reply(NamedTuple):
    status: int
    body: bytes
    location: str | None = None


class HttpRequest(NamedTuple):
    url: str
    proxies: Mapping[str, str]  # by scheme, with the hosts that need none under "no", as urllib gives them
    headers: Mapping[str, str] = {}
    body: bytes | None = None  # with one it is a POST, else a GET


def proxies_in(env: Mapping[str, str]) -> dict[str, str]:
    """What `urllib.request.getproxies` finds in this process's environment, for any other."""
    return {key: env.get(f"{key}_proxy", env.get(f"{key.upper()}_PROXY", "")) for key in ("http", "https", "no")}


def fetch(request: HttpRequest, *, deadline: float, max_bytes: int) -> Reply:
    """Make the request by `deadline` on the monotonic clock. No redirect is followed.

    A socket's timeout starts again with each byte and does not cover name look-ups, so a thread does the waiting.
    """
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise Silence("no answer in time")
    exchange = _Exchange(request, seconds, max_bytes)
    exchange.start()
    try:
        exchange.join(seconds)
        outcome = exchange.outcome
    finally:
        exchange.abandon()
    if isinstance(outcome, FetchError):
        raise outcome
    return outcome


class _Exchange(threading.Thread):
    def __init__(self, request: HttpRequest, seconds: float, max_bytes: int) -> None:
        super().__init__(daemon=True)
        self.request = request
        self.seconds = seconds
        self.max_bytes = max_bytes
        self.outcome: Reply | FetchError = Silence("no answer in time")
        self.socket: socket.socket | None = None

    def run(self) -> None:
        try:
            self.outcome = self._exchange()
        except TimeoutError:
            pass
        except OSError as error:
            self.outcome = FetchError((error.strerror or "the connection failed").lower())
        except ValueError:
            self.outcome = FetchError("not a valid http(s) address")
        except HTTPException:
            self.outcome = FetchError("the reply is not HTTP, or is cut short")

    def abandon(self) -> None:
        if self.socket:
            with suppress(OSError):
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)  # beneath TLS, which the thread may be using
        self.join(_GRACE_SECONDS)

    def _exchange(self) -> Reply | FetchError:
        request = self.request
        url = urlsplit(request.url)
        connection, target, headers = _route(url, request.proxies, self.seconds)
        try:
            connection.connect()
            self.socket = connection.sock
            headers = {"User-Agent": "prespawn", **_basic("Authorization", url), **headers, **request.headers}
            connection.request("POST" if request.body else "GET", target, request.body, headers)
            with connection.getresponse() as response:
                body = response.read(self.max_bytes + 1)
                if len(body) > self.max_bytes:
                    return Garbled(f"the reply is over {self.max_bytes:,} bytes")
                return Reply(response.status, body, response.getheader("Location"))
        finally:
            connection.close()


def _route(url: SplitResult, proxies: Mapping[str, str], seconds: float) -> tuple[HTTPConnection, str, dict[str, str]]:
    """The connection to make, what to ask it for, and the headers that a proxy needs."""
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError(url.scheme)
    kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    proxy = _proxy_for(url.scheme, url.hostname, proxies)
    if proxy is None:
        return kind(url.hostname, url.port or kind.default_port, timeout=seconds), target, {}
    connection = kind(proxy.hostname or "", proxy.port or 80, timeout=seconds)
    credentials = _basic("Proxy-Authorization", proxy)
    if url.scheme == "http":
        return connection, f"http://{url.netloc.rpartition('@')[2]}{target}", credentials
    connection.set_tunnel(url.hostname, url.port or kind.default_port, credentials)
    return connection, target, {}


def _proxy_for(scheme: str, host: str, proxies: Mapping[str, str]) -> SplitResult | None:
    proxy = proxies.get(scheme)
    # A proxy's loopback is not ours, and few people remember to list it in NO_PROXY.
    if not proxy or is_loopback(host):
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    if proxy_bypass_environment(host, proxies):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _basic(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    return {header: "Basic " + base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()}
