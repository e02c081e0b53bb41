import gzip
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import run

from molbag.errors import UsageError
from molbag.secrecy.urls import public_name


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path[1:].partition("?")[0]
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int) or not Path(name or ".").exists():
            return self.send_error(fault or 404)
        links = "".join(f'<a href="{path}">{path}</a>' for path in Path().iterdir())
        data = whole = Path(name).read_bytes() if name else links.encode()
        span = server.takes_ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(206 if span else 200)
        if span:
            data = whole[int(span[1]) : int(span[2]) + 1]
            self.send_header("Content-Range", f"bytes {span[1]}-{int(span[1]) + len(data) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Content-Type", "application/octet-stream" if name else "text/html")
        self.end_headers()
        return self.wfile.write(data[: len(data) // 2] if fault == "cut" else data)

    def log_message(self, *_):
        pass


@pytest.fixture(params=[True, False], ids=["ranges", "no ranges"])
def server(request, nci):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.takes_ranges, server.faults, server.handle_error = request.param, [], lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        Path("big.smi").write_text(Path("nci.smi").read_text() * 4)
        yield server
        server.shutdown()


def test_plain_compressed_and_parquet_files(server):
    Path("CID-SMILES.gz").write_bytes(gzip.compress(Path("big.smi").read_bytes()))
    expected = run("big.smi", output="big.parquet", kernel="always") and run("big.smi", kernel="always").printed
    for name in ["big.smi", "CID-SMILES.gz", "big.*i", *["big.parquet"] * server.takes_ranges]:
        assert run(f"{server.url}/{name}", split_size="30KB", kernel="always").printed == expected


def test_a_passing_fault_is_retried(server):
    server.faults = [503, None, "cut", 500, None, "cut"]
    assert run(f"{server.url}/big.smi", split_size="30KB").printed == run("big.smi").printed
    assert not server.faults


@pytest.mark.parametrize(("status", "said"), [(404, "no such file"), (403, "permission denied")])
def test_a_refusal_is_named_without_secrets(server, status, said):
    server.faults = [status]
    with pytest.raises(UsageError, match=said) as refusal:
        run(server.url.replace("://", "://me:hunter2@") + "/big.smi?token=hunter3")
    assert "hunter" not in str(refusal.value)


def test_a_secret_may_have_slashes():
    assert public_name("s3://KEY:se/cr/et@bucket/a.smi") == "s3://bucket/a.smi"
    assert public_name("http://host:8080/a@b.smi") == "http://host:8080/a@b.smi"


def test_secrets_stay_out_of_the_report_and_the_rejects(server):
    url = server.url.replace("://", "://me:hunter2@") + "/nci.smi?hunter3"
    ran = run(url, rejects="bad.jsonl")
    assert ran.records["kept"] == 1200
    assert "hunter" not in str(ran.report) + Path("bad.jsonl").read_text()
