"""An HTTP server on a free loopback port that answers with a function, and remembers what it was asked."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200  # 0 hangs up without an answer
    body: object = b""  # anything but bytes is sent as JSON
    headers: dict = field(default_factory=dict)


class Loopback:
    def __init__(self, answer):
        self.requests = []

        def handle(handler):
            target = urlsplit(handler.path)
            body = handler.rfile.read(int(handler.headers.get("content-length", 0)))
            request = Request(handler.command, target.path, dict(parse_qsl(target.query)), handler.headers, body)
            self.requests.append(request)
            with suppress(ConnectionError):  # a client may stop reading, or be killed
                _send(handler, answer(request))

        methods = {f"do_{method}": handle for method in ("GET", "POST", "PATCH", "DELETE")}
        handler_class = type("Handler", (BaseHTTPRequestHandler,), methods | {"log_message": lambda *_: None})
        self._server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 128})(
            ("127.0.0.1", 0), handler_class
        )
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _send(handler, reply):
    if not reply.status:
        return
    is_raw = isinstance(reply.body, bytes)
    body = reply.body if is_raw else json.dumps(reply.body).encode()
    headers = {"Content-Length": len(body)} | ({} if is_raw else {"Content-Type": "application/json"}) | reply.headers
    handler.send_response(reply.status)
    for name, value in headers.items():
        handler.send_header(name, str(value))
    handler.end_headers()
    handler.wfile.write(body)
