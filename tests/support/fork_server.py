"""A program that imports molbag once, and then forks into any Python program that `forks` asks for.

It has one thread and never runs a job, so each fork starts clean.
"""

import fcntl
import gc
import importlib
import io
import os
import pickle
import pkgutil
import runpy
import select
import signal
import socket
import struct
import sys
import tempfile
import traceback
from contextlib import suppress

from molbag import kernel
from molbag.engine.versions import versions

NUMBER = struct.Struct("i")
"""The server answers with two: a process id, and later an exit status."""
SETUP = "MOLBAG_TEST_SETUP"
"""A variable that may name a `module:function`, which each fork calls before its program."""

_MOST_DESCRIPTORS = 16
_FOR_PLAIN_CHILDREN = """
    molbag.chem  molbag.engine.outputs.sinks  molbag.engine.worker  molbag.formats  molbag.stages
    chembl_structure_pipeline  numpy.ma  pyarrow.parquet  rdkit.Chem.Descriptors
"""
_FOR_ALL_ELSE = """
    molbag.cli  molbag.engine  molbag.pictures  molbag.storage  molbag.user_code
    dask.bag  distributed.cli.dask_scheduler  distributed.cli.dask_worker  pandas  pyarrow.acero  pyarrow.pandas_compat
"""


def _import_all(names):
    for name in names.split():
        folders = getattr(importlib.import_module(name), "__path__", [])
        for module in pkgutil.walk_packages(folders if name.startswith("molbag") else [], f"{name}."):
            importlib.import_module(module.name)


def _take_descriptors(received, numbers):
    out_of_the_way = [fcntl.fcntl(each, fcntl.F_DUPFD, max(*numbers, *received) + 1) for each in received]
    for each in received:
        os.close(each)
    for each, number in zip(out_of_the_way, numbers, strict=True):
        os.dup2(each, number)
        os.close(each)


def _open_streams(is_unbuffered):
    sys.stdin = io.TextIOWrapper(io.BufferedReader(io.FileIO(0, "r", closefd=False)))
    for name, number, errors in ("stdout", 1, "strict"), ("stderr", 2, "backslashreplace"):
        raw = io.FileIO(number, "w", closefd=False)
        options = {"line_buffering": number == 2 or raw.isatty(), "write_through": is_unbuffered, "errors": errors}
        setattr(sys, name, io.TextIOWrapper(raw if is_unbuffered else io.BufferedWriter(raw), **options))


def _become(connection):
    """Takes on the state that the request describes, and gives its arguments."""
    _, received, _, _ = socket.recv_fds(connection, 1, _MOST_DESCRIPTORS)
    with connection, connection.makefile("rb") as stream:
        arguments, numbers, folder, environment, starts_session = pickle.load(stream)
        if starts_session:
            os.setsid()
        connection.sendall(NUMBER.pack(os.getpid()))
    _take_descriptors(received, numbers)
    _open_streams("-u" in arguments[:2])
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    return arguments


def _run(arguments):
    """As the command `python` would, for `-m` and `-c`."""
    if SETUP in os.environ:
        pkgutil.resolve_name(os.environ[SETUP])()
    while arguments[0] in ("-P", "-u"):
        del arguments[0]
    flag, program, *rest = arguments
    sys.argv = [flag, *rest]
    if flag == "-m":
        sys.modules.pop(program, None)
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {"__name__": "__main__"})


def _work_and_exit(connection):
    status = 1
    try:
        _run(_become(connection))
        status = 0
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
    except BaseException:  # noqa: BLE001 - as the interpreter does
        traceback.print_exc()
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(status)


class _Server:
    def __init__(self, listener):
        self.listener = listener
        self.alarm, self.alarm_button = socket.socketpair()
        self.connections = {}
        """By process id, for as long as whoever asked for the process may ask about it."""
        self.running = set()

    def serve(self):
        """Until standard input closes, as it does however the tests end."""
        self.alarm_button.setblocking(False)
        signal.set_wakeup_fd(self.alarm_button.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while True:
            ended = {each: pid for pid, each in self.connections.items() if pid not in self.running}
            ready, _, _ = select.select([sys.stdin, self.listener, self.alarm, *ended], [], [])
            if sys.stdin in ready:
                break
            if self.alarm in ready:
                self.alarm.recv(4096)
                self._tell_of_exits()
            for connection in ended.keys() & ready:  # until now a zombie, as a child is until it is waited for
                os.waitpid(ended[connection], 0)
                self.connections.pop(ended[connection]).close()
            if self.listener in ready:
                self._fork()
        for pid in self.running:
            os.kill(pid, signal.SIGKILL)

    def _tell_of_exits(self):
        for pid in list(self.running):
            if end := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                self.running.remove(pid)
                status = end.si_status if end.si_code == os.CLD_EXITED else -end.si_status
                with suppress(OSError):
                    self.connections[pid].sendall(NUMBER.pack(status))

    def _fork(self):
        connection, _ = self.listener.accept()
        if pid := os.fork():
            self.connections[pid] = connection
            self.running.add(pid)
            return
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for each in (self.listener, self.alarm, self.alarm_button, *self.connections.values()):
            each.close()
        _work_and_exit(connection)


def main(plain_listener, full_listener, setup):
    """Becomes two servers, since a fork's cost grows with what is imported, and most are children that need little."""
    kernel.load()
    _import_all(_FOR_PLAIN_CHILDREN)
    is_full = os.fork() != 0
    if is_full:
        _import_all(_FOR_ALL_ELSE)
        versions()
        pkgutil.resolve_name(setup)()
        print("ready", flush=True)
    os.close(int(plain_listener if is_full else full_listener))
    gc.freeze()  # or a fork's first collection would copy all of its memory
    _Server(socket.socket(fileno=int(full_listener if is_full else plain_listener))).serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
