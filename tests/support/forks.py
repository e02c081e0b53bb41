"""Python processes that start in milliseconds, as forks of `fork_server`, where a fresh one takes a second."""

import os
import pickle
import select
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil

from molbag.engine.plan import input_plan
from molbag.engine.worker.child import NO_USER_CODE
from molbag.engine.worker.child_process import ChildProcess

from . import fork_server
from .fork_server import NUMBER

_FOLDER = "MOLBAG_TEST_FORKS"


class Fork(subprocess.Popen):
    """Takes `[python, "-m" or "-c", ...]`. The process is the server's child, and not the caller's."""

    def _execute_child(self, arguments, _program, _before, _close, pass_fds, folder, environment, *more):
        """`Popen` has made the pipes by now."""
        pipes, starts_session = more[3:9], more[14]
        streams = [number if end == -1 else end for number, end in enumerate((pipes[0], pipes[3], pipes[5]))]
        state = os.path.abspath(folder or "."), dict(environment or os.environ), starts_session  # noqa: PTH100
        self._connection, self._asking = socket.socket(socket.AF_UNIX), threading.Lock()
        self._connection.settimeout(None)
        self._connection.connect(str(Path(os.environ[_FOLDER], "plain" if NO_USER_CODE in arguments else "full")))
        socket.send_fds(self._connection, [b"."], [*streams, *pass_fds])
        self._connection.sendall(pickle.dumps((arguments[1:], [0, 1, 2, *pass_fds], *state)))
        self._close_pipe_fds(*pipes)
        self.pid = self._next_number()

    def _next_number(self):
        return NUMBER.unpack(self._connection.recv(NUMBER.size, socket.MSG_WAITALL))[0]

    def _has_ended(self, seconds):
        arrival = select.poll()
        arrival.register(self._connection, select.POLLIN)
        return arrival.poll(None if seconds is None else max(0, seconds * 1000))

    def poll(self):
        with self._asking:
            if self.returncode is None and self._has_ended(0):
                self.returncode = self._next_number()
                self._connection.shutdown(socket.SHUT_WR)
                self._connection.recv(1)  # the server hangs up once the process is gone
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None and not self._has_ended(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def __del__(self):
        self._connection.close()


def start_python(*arguments, fresh=False, prefix=(), **options):
    """Like `Popen` of `python ARGUMENTS`. Outside pytest, where there is no server, every process is fresh.

    A fresh one imports for itself, reads all of its environment and is the parent of its children. It is a
    `psutil.Popen`. A variable such as PYTHONPATH asks for one too, since Python reads those only as it starts.
    """
    command = [*map(str, prefix), sys.executable, *map(str, arguments)]
    changed = (options.get("env") or os.environ).items() - os.environ.items()
    is_fresh = fresh or prefix or _FOLDER not in os.environ or any(name.startswith("PYTHON") for name, _ in changed)
    return (psutil.Popen if is_fresh else Fork)(command, **options)


def as_in_a_large_job():
    """Makes `kernel: auto` choose the kernel for an input of any size, and a child cheap enough for a small one."""
    input_plan._REPAYS_LOADING = -1
    ChildProcess.start_program = Fork


def _listener(folder, name):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(Path(folder, name)))
    listener.listen(128)
    return listener


@contextmanager
def serving():
    """Runs the server for this process, and for all that it starts."""
    path = [str(Path(__file__).parents[1]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    with tempfile.TemporaryDirectory() as folder:
        with _listener(folder, "plain") as plain, _listener(folder, "full") as full:
            listeners = plain.fileno(), full.fileno()
            server = subprocess.Popen(
                [sys.executable, "-P", fork_server.__file__, *map(str, listeners), f"{__name__}:as_in_a_large_job"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=listeners,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path)), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
        with server:
            assert server.stdout.readline(), "the fork server did not start"
            os.environ[_FOLDER] = folder
            yield
