"""A stand-in for the fleet on loopback: it speaks the upload protocol, and keeps nothing.

Its first line is its port. It adds a line to a file for each piece, with the piece's size.
"""

import os
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import ClassVar

import msgspec

from edge_app.upload.link import read_token
from edge_app.upload.protocol import Manifest, Wanted, sha256_of, sign, sign_bytes, signing_key

BYTES_PER_S = 2_500_000  # 20 Mbit/s, as on a good Wi-Fi link.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    key: ClassVar[bytes]
    tally: ClassVar[Path]
    pieces: ClassVar[set[str]] = set()  # Of the trip on its way.

    def handle(self) -> None:
        with suppress(ConnectionError):  # The uploader is ended in the middle of its backlog.
            super().handle()

    def do_POST(self) -> None:
        body = self._body()
        unit, what, *name = self.path.split("/")[3:]
        if what == "heartbeat":
            self._answer(sign_bytes(self.key, "heard", unit, body))
            return
        trip = msgspec.json.decode(body, type=Manifest)
        if missing := [piece for piece in trip.pieces if piece not in self.pieces]:
            self._answer(Wanted(missing))
        else:
            self.pieces.clear()
            self._answer(sign(self.key, "receipt", name[0], trip.sha256, trip.size_bytes))

    def do_PUT(self) -> None:
        piece = self._body()
        self.pieces.add(sha256_of(piece))
        with self.tally.open("a") as file:
            print(len(piece), file=file)
        time.sleep(len(piece) / BYTES_PER_S)
        self._answer({})

    def log_message(self, *_: object) -> None:
        """A line for each request would bury the bench's own."""

    def _body(self) -> bytes:
        size_bytes = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(size_bytes)) < size_bytes:
            raise ConnectionError
        return body

    def _answer(self, message: object) -> None:
        body = msgspec.json.encode(message)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    os.nice(19)  # The real one is on another machine.
    Handler.key, Handler.tally = signing_key(read_token(Path(sys.argv[1]))), Path(sys.argv[2])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
