"""Stands between a client and a server on loopback, counts what passes, and can drop connections."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port, drop_every=0):
        super().__init__(("127.0.0.1", 0), _Pump)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.port, self.drop_every = port, drop_every
        self.answers = self.dropped = self.bytes_back = self.bytes_out = 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Pump(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with socket.create_connection(("127.0.0.1", relay.port)) as upstream, suppress(OSError):
            while True:
                source = select.select([self.request, upstream], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                relay.bytes_out += len(data) * (source is not upstream)
                if source is upstream:
                    relay.answers += 1
                    relay.bytes_back += len(data)
                    if relay.drop_every and relay.answers % relay.drop_every == 0:
                        relay.dropped += 1
                        return
                (self.request if source is upstream else upstream).sendall(data)
