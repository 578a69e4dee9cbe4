"""An HTTP server on a free loopback port, and a client that reaches only loopback."""

import contextlib
import http.client
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from relay.messages import Response

HOST = "127.0.0.1"
PER_HOP = {"connection", "content-length", "date", "expect", "server", "transfer-encoding"}

Handler = Callable[[str, str, dict[str, str], bytes], Response]
"""Takes the method, the target, the headers and the body."""


def fetch(port: int, method: str, target: str, headers: dict[str, str], body: bytes) -> Response:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=120)) as connection:
        connection.request(method, target, body, {k: headers[k] for k in headers.keys() - PER_HOP})
        answer = connection.getresponse()
        return Response(
            answer.status, {k.lower(): v for k, v in answer.getheaders()}, answer.read()
        )


class Server:
    def __init__(self, handler: Handler) -> None:
        class Connection(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with contextlib.suppress(ConnectionError):  # the client was stopped
                    super().handle()

            def read_body(self) -> bytes:
                if self.headers.get("transfer-encoding") != "chunked":
                    return self.rfile.read(int(self.headers.get("content-length", 0)))
                body = b""
                while size := int(self.rfile.readline().split(b";")[0], 16):
                    body += self.rfile.read(size + 2)[:size]
                while self.rfile.readline().strip():  # trailers
                    pass
                return body

            def answer(self) -> None:
                headers = {name.lower(): value for name, value in self.headers.items()}
                response = handler(self.command, self.path, headers, self.read_body())
                self.send_response(response.status)
                for name in response.headers.keys() - PER_HOP:
                    self.send_header(name, response.headers[name])
                length = str(len(response.body))
                if self.command == "HEAD":
                    length = response.headers.get("content-length", length)
                self.send_header("content-length", length)
                self.end_headers()
                self.wfile.write(response.body)

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Connection)
        self.address = f"{HOST}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
