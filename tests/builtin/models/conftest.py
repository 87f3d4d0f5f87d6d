import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pikepdf
import pytest
from PIL import Image

import prespawn


class Handler(BaseHTTPRequestHandler):
    """A route is JSON, bytes, (status, either), or a function that answers by itself. "*" is every other path."""

    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers))
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = self.server.routes.get(self.path, self.server.routes.get("*", (404, b"not found")))
        with suppress(OSError):
            route(self) if callable(route) else self.reply(*(route if isinstance(route, tuple) else (200, route)))

    do_POST = do_GET

    def reply(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Start a loopback server with these routes."""
    servers = []

    def start(routes):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.routes, server.requests, server.closing = routes, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.closing.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def dead_endpoint():
    """A port that is ours, and that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"


@pytest.fixture
def check(project):
    """Check a task with these keys, in this process. Its files are judged as they are."""
    return lambda **keys: prespawn.check(project.task(**{"description": "Do it.", "convert": False, **keys}))


@pytest.fixture
def verdict(check):
    """Each finding's code and severity."""
    return lambda **keys: sorted((finding.code, finding.severity) for finding in check(**keys).findings)


@pytest.fixture
def pdf(project):
    """Make a PDF of text pages, padded to about this many megabytes."""

    def make(name, pages=1, megabytes=0):
        with pikepdf.open(project.add("good.pdf", name), allow_overwriting_input=True) as document:
            del document.pages[1:]
            for _ in range(pages - 1):
                document.add_blank_page()
            document.Root.Padding = document.make_stream(b" " * int(megabytes * 1024**2))
            document.save(compress_streams=False)
        return name

    return make


@pytest.fixture
def png(project):
    """Make a PNG that takes three bytes a pixel."""

    def make(name, width=8, height=8):
        Image.new("RGB", (width, height)).save(project.root / name, compress_level=0)
        return name

    return make
