"""An HTTP server on loopback with the habits of real ones. It serves the current folder, and can act as a proxy."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(urlsplit(self.path).path)
        server.asked.append((path, self.headers))
        if special := server.intercept(path) or server.pages.get(self.path):
            return self._answer(*special)
        file = Path(path[1:] + "index.html" * path.endswith("/"))
        if not file.is_file():
            return self._answer(404, {})
        data, headers = file.read_bytes(), server.headers()
        span = server.longest_range and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not span:
            return self._answer(200, headers, data)
        start, end = int(span[1]), min(int(span[2]) + 1, len(data))
        if start >= end or (server.refuses_long_ranges and end - start > server.longest_range):
            return self._answer(416, {"Content-Range": f"bytes */{len(data)}"})
        end = min(end, start + server.longest_range)
        return self._answer(206, {**headers, "Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}, data[start:end])

    def _answer(self, status, headers, data=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.asked, server.handle_error = f"http://127.0.0.1:{server.server_port}", [], lambda *_: None
        server.intercept, server.headers = lambda path: None, dict
        server.pages = {}  # answers by path and query
        server.longest_range, server.refuses_long_ranges = 2**40, False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
