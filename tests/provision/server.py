"""A download server on loopback, which can misbehave as real ones do."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Server(ThreadingHTTPServer):
    """Serves `files`, by the last part of the path. Each GET first takes one of `faults`, if any is left:

    a status; ("cut", N), to hang up after N bytes; ("redirect", PATH); or ("hold", EVENT), to stall half-way.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.headers = {}, [], {}
        self.requests = []  # the path and the Range of each
        self.resumes = True
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of several tests."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, headers=None):
        self.send_response(status)
        for name, value in (headers or {"Content-Length": 0}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_HEAD(self):
        self.answer(200)

    def do_GET(self):
        server = self.server
        server.requests.append((unquote(self.path), self.headers["Range"]))
        fault = server.faults.pop(0) if server.faults else None
        kind, value = fault if isinstance(fault, tuple) else (None, fault)
        data = server.files.get(unquote(self.path).partition("?")[0].rpartition("/")[2])
        if self.path.endswith("/"):
            page = "".join(f'<a href="{name}">{name}</a>' for name in server.files).encode()
            self.answer(200, {"Content-Length": len(page), "Content-Type": "text/html"})
            self.wfile.write(page)
        elif kind == "redirect":
            self.answer(302, {"Location": value, "Content-Length": 0})
        elif isinstance(fault, int) or data is None:
            self.answer(fault or 404)
        else:
            self.send_file(data, kind, value)

    def send_file(self, data, kind, value):
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers["Range"] or "") if self.server.resumes else None
        start = int(asked[1]) if asked else 0
        if asked and start >= len(data):
            self.answer(416)
            return
        headers = {"Content-Length": len(data) - start, "ETag": hashlib.sha256(data).hexdigest(), **self.server.headers}
        if asked:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        self.answer(206 if asked else 200, headers)
        if kind == "hold":
            self.wfile.write(data[start : len(data) // 2])
            value.wait(60)
            start = len(data) // 2
        self.wfile.write(data[start : start + value] if kind == "cut" else data[start:])
