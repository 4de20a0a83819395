"""What may stand between a unit and the receiver, on loopback."""

import http.client
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


class Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def mock_server(answer):
    """`answer(request)` gives (status, headers, body), or None to hang up. Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            result = answer(Request(self.command, self.path, dict(self.headers), body))
            if result is None:
                self.close_connection = True
                return
            status, headers, body = result
            self.send_response_only(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_PUT = do_GET = do_CONNECT = do_POST

        def handle(self):
            with suppress(ConnectionError):
                super().handle()

    with Server(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def forward(port, request, cut=False):
    """The receiver's answer. None if it is down, or if the body is `cut` half way."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        try:
            body = request.body[: len(request.body) // 2] if cut else request.body
            connection.request(request.method, request.path, body, request.headers)
            if cut:
                return None
            response = connection.getresponse()
            return response.status, {}, response.read()
        except (OSError, http.client.HTTPException):
            return None
