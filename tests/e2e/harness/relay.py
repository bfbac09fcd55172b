"""Small HTTP servers on loopback, for tests with senders that are other programs."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.client import Reply


@contextlib.contextmanager
def listening(answer):
    """Yields a port. `answer(method, path, body, headers)` gives a Reply, or None to hang up."""
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with lock:
                reply = answer(self.command, self.path, body, dict(self.headers))
            if reply:
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body)

        do_GET = do_POST = do_OPTIONS = handle_any

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()


def page(text):
    return Reply(200, {"Content-Type": "text/html; charset=utf-8"}, text.encode())
