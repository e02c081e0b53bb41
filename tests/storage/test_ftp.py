"""Against pyftpdlib, a whole FTP server, on loopback."""

import gzip
import threading
from pathlib import Path

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer
from support import run, write

from molbag.errors import UsageError


@pytest.fixture(params=["MLSD", "LIST"])
def server(request, folder):
    """Without MLSD it lists as vsftpd does."""

    class Handler(FTPHandler):
        authorizer, auth_failed_timeout = DummyAuthorizer(), 0
        proto_cmds = FTPHandler.proto_cmds.copy()

        def on_login(self, _):
            server.logins += 1

        def pre_process_command(self, line, command, argument):
            if command in server.busy_at:
                server.busy_at.remove(command)
                self.respond("421 Too busy.")
                return self.close_when_done()
            return super().pre_process_command(line, command, argument)

    if request.param == "LIST":
        del Handler.proto_cmds["MLSD"]
    Handler.authorizer.add_user("me", "hunter2", str(folder), perm="elradfmw")
    Handler.authorizer.add_user("me@home", "Pass#w0rd/@", str(folder))
    Handler.authorizer.add_anonymous(str(folder))
    server = FTPServer(("127.0.0.1", 0), Handler, IOLoop())
    server.url, server.logins, server.busy_at = f"ftp://127.0.0.1:{server.address[1]}", 0, []
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            server.ioloop.loop(0.01, blocking=False)

    (thread := threading.Thread(target=serve)).start()
    yield server
    stop.set()
    thread.join()
    server.close_all()


@pytest.fixture
def files(folder):
    for number in range(20):
        write(f"pub/sub {number % 2}/f {number}.smi", f"CCO {number}")
    return run("pub").printed


@pytest.mark.parametrize("path", ["pub", "pub/*/*.smi", "pub/**/f*"])
def test_many_files_take_few_logins(server, files, path):
    assert run(f"{server.url}/{path}").printed == files
    assert server.logins <= 3


def test_ranges_streams_and_links(server):
    lines = [f"record {number}" for number in range(30_000)]
    write("pub/v1/a.txt", *lines)
    Path("pub/v1/b.txt.gz").write_bytes(gzip.compress(Path("pub/v1/a.txt").read_bytes()))
    Path("pub/v1/c.txt").symlink_to("a.txt")
    Path("pub/latest").symlink_to("v1")
    ran = run({"path": f"{server.url}/pub/latest/", "format": "text"}, {"select": "text"}, split_size="50KB")
    assert ran.printed.splitlines()[-90_000:] == lines * 3
    assert server.logins <= 3


@pytest.mark.parametrize("path", ["pub", "pub/*/*.smi"])
def test_a_421_is_retried_wherever_it_comes(server, files, path, monkeypatch):
    monkeypatch.setattr("molbag.storage.faults._pause", lambda _: 0)
    server.busy_at += ["USER", "CWD", "PWD", "MLSD", "RETR", "RETR"]
    assert run(f"{server.url}/{path}").printed == files
    assert server.busy_at in ([], ["MLSD"])


def test_a_server_that_allows_one_connection(server, files):
    server.max_cons_per_ip = 1
    assert run(f"{server.url}/pub").printed == files


def test_marks_in_names_are_no_query(server):
    server.max_cons_per_ip = 2
    for number, name in enumerate(["a?1.smi", "b?2.smi", "c#3.smi", "d?/e.smi"]):
        write(f"pub/{name}", f"CCO {number}")
    assert [row[1] for row in run(f"{server.url}/pub").rows] == ["0", "1", "2", "3"]
    assert run(f"{server.url}/pub/b?2.s?i").rows == [["CCO", "1"]]


def test_an_escaped_user_and_password(server, files):
    assert run(server.url.replace("//", "//me%40home:Pass%23w0rd%2F%40@") + "/pub").printed == files


def test_refusals_are_named(server, files):
    with pytest.raises(UsageError, match="no such file"):
        run(f"{server.url}/pub/none.smi")
    with pytest.raises(UsageError, match="530") as refusal:
        run(server.url.replace("//", "//me:hunter3@") + "/pub")
    assert "hunter" not in str(refusal.value)


def test_an_output(server, files):
    run("pub", output=server.url.replace("//", "//me:hunter2@") + "/out/all.smi")
    assert Path("out/all.smi").read_text() == files.replace(" ", "\t")
    assert [path.name for path in Path("out").iterdir()] == ["all.smi"]
