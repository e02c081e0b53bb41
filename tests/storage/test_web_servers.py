import time
import zipfile
from base64 import b64encode
from email.utils import formatdate
from itertools import count, cycle
from pathlib import Path
from urllib.parse import urljoin

import pytest
from storage.web_server import web_server
from support import run, write

from molbag.errors import MolbagError, UsageError
from molbag.job.loading import load_job

LINES = [f"record {number:06}" for number in range(15_000)]
LONG_AGO = [formatdate(10**9 + day * 86400, usegmt=True) for day in range(3)]


@pytest.fixture
def server(folder):
    write("big.txt", *LINES)
    with web_server() as server:
        yield server


def texts(url, *stages, **settings):
    job = {"input": {"path": url, "format": "text"}, "split_size": "100KB", **settings}
    return run(stages=[*stages, {"select": "text"}], **job).printed.splitlines()[-len(LINES) :]


def ids(url, **settings):
    return [row[1] for row in run(url, **settings).rows]


def site(links, *names):
    for name in names:
        write(f"site/{name}", f"CCO {name.replace(' ', '_')}")
    Path("site/index.html").write_text(f"<meta charset=utf-8>{links}")


def test_every_link_is_read_once_however_it_is_spelt(server):
    links = f"""<a href=a.smi><img></a> <a href="a.smi#top">a</a> <A class=x HREF='./b:1.smi'> <a href="c&amp;d.smi">
        <a href="/site/e%20f.smi"> <a href="../site/g%2Esmi"> <a href="{server.url}/site/http_h.smi"> <a href="é.smi">
        <a\nhref = " {server.url[5:]}/site/i%23.smi "> <a href="j.smi?download=1"> <a href="a.smi?view">
        <a href="?C=N;O=D"> <a href="../"> <a href="mailto:a@b.smi"> <a href="http://[x"> <!-- <a href="no.smi"> -->"""
    names = ["a.smi", "b:1.smi", "c&d.smi", "e f.smi", "g.smi", "http_h.smi", "i#.smi", "j.smi", "é.smi"]
    site(links, *names, "no.smi")
    for pattern in ("", "*.smi"):
        ran = run(f"{server.url}/site/{pattern}")
        assert [row[1] for row in ran.rows] == [name.replace(" ", "_") for name in names]
        assert not ran.report["warnings"]


def test_links_out_of_the_folder_are_named_and_wildcards_reach_subfolders(server):
    site('<a href="a.smi"> <a href="sub/"> <a href="/other/c.smi"> <a href="/about">', "a.smi", "sub/b.smi")
    write("site/sub/index.html", '<a href="b.smi"> <a href="../">')
    ran = run(f"{server.url}/site/")
    assert ran.rows == [["CCO", "a.smi"]]
    assert ran.report["warnings"][0].startswith("sub/, /other/c.smi left out")
    assert ids(f"{server.url}/site/*/*.smi") == ["sub/b.smi"]
    assert ids(f"{server.url}/site/**/*.smi") == ["a.smi", "sub/b.smi"]


def test_a_file_below_the_folder_is_read_if_the_page_links_to_it(server):
    site('<a href="a.smi"> <a href="./sub/b.smi">', "a.smi", "sub/b.smi")
    assert ids(f"{server.url}/site/") == ids(f"{server.url}/site/**/*.smi") == ["a.smi", "sub/b.smi"]
    ran = run(f"{server.url}/site/*.smi")
    assert (ran.rows, ran.report["warnings"][0][:18]) == ([["CCO", "a.smi"]], "sub/b.smi left out")


def test_links_start_from_where_the_page_is_or_says(server):
    site('<a href="a.smi">', "a.smi")
    write("based/index.html", '<base href="/site/"><a href="a.smi">')
    server.intercept = lambda path: path == "/latest/" and (302, {"Location": "/site/"})
    assert ids(f"{server.url}/latest/") == ids(f"{server.url}/based/") == ["a.smi"]


def test_listings_and_job_files_go_through_the_proxy(server, monkeypatch):
    site('<a href="a.smi">', "a.smi")
    write("job.yaml", "input: site/a.smi")
    with web_server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert ids(f"{server.url}/site/") == ["a.smi"]
        assert load_job(f"{server.url}/job.yaml").input[0].path == (f"{server.url}/site/a.smi",)
    assert not server.asked


def test_credentials_go_to_their_own_server_only(server):
    site(f'<a href="{server.url}/site/a.smi">', "a.smi")
    options = {"headers": {"X-Api-Key": "hunter2"}}
    with web_server() as other:
        moves = {"/away.smi": f"{other.url}/site/a.smi", "/away/": f"{other.url}/list/", "/here.smi": "/site/a.smi"}
        write("list/index.html", '<base href="/site/"><a href="a.smi">')
        server.intercept = lambda path: path in moves and (302, {"Location": moves[path]})
        for path in (*moves, "/site/"):
            assert ids(server.url.replace("//", "//me:pw@") + path, storage_options=options) == ["a.smi"]
    login = f"Basic {b64encode(b'me:pw').decode()}"
    assert {(headers["X-Api-Key"], headers["Authorization"]) for _, headers in server.asked} == {("hunter2", login)}
    assert {(headers["X-Api-Key"], headers["Authorization"]) for _, headers in other.asked} == {(None, None)}


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_for(server, monkeypatch, as_date):
    pauses, refusals = [], [429, 503, 429]
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": pauses.append}))
    asked = formatdate(time.time() + 200, usegmt=True) if as_date else "200"
    server.intercept = lambda path: refusals and (refusals.pop(), {"Retry-After": asked})
    assert texts(f"{server.url}/big.txt") == LINES
    assert pauses == pytest.approx([200] * 3, abs=30)


def test_a_pause_of_hours_is_reported(server):
    server.intercept = lambda path: (429, {"Retry-After": "7200"})
    with pytest.raises(UsageError, match="left alone for 120 minutes"):
        texts(f"{server.url}/big.txt")
    assert len(server.asked) == 1


@pytest.mark.parametrize(("longest", "refuses"), [(10_000, False), (30_000, True)])
def test_a_server_that_caps_ranges(server, longest, refuses):
    server.longest_range, server.refuses_long_ranges = longest, refuses
    assert texts(f"{server.url}/big.txt") == LINES


def test_a_refused_range_is_no_empty_file(server):
    server.intercept = lambda path: server.asked[-1][1]["Range"] and (416, {})
    assert texts(f"{server.url}/big.txt") == LINES


@pytest.mark.parametrize("longest_range", [0, 2**40])
@pytest.mark.parametrize("habit", ["etags", "dates", "now"])
def test_mirrors_and_fresh_dates_are_no_change(server, habit, longest_range):
    turns, dates = count(), cycle(sorted(LONG_AGO * 2))
    server.longest_range = longest_range
    server.headers = {
        "etags": lambda: {"ETag": f'"{next(turns) // 2}"'},
        "dates": lambda: {"Last-Modified": next(dates)},
        "now": lambda: {"Last-Modified": formatdate(usegmt=True)},
    }[habit]
    assert texts(f"{server.url}/big.txt") == LINES


@pytest.mark.parametrize("line", [0, 7000, -1])
@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_a_real_change_of_the_same_size_fails_the_run(server, header, line):
    def change(path):
        if len(server.asked) == 4:
            write("big.txt", *(text.upper() if text == LINES[line] else text for text in LINES))
            server.headers = lambda: {header: LONG_AGO[1]}

    server.headers, server.intercept = lambda: {header: LONG_AGO[0]}, change
    with pytest.raises(MolbagError, match="changed during the run"):
        texts(f"{server.url}/big.txt")


def test_a_download_that_starts_again_must_start_the_same(server):
    write("big.txt", *LINES * 12)
    server.longest_range, calls = 0, count()
    old = Path("big.txt").read_bytes().replace(LINES[9000].encode(), LINES[9000].upper().encode())
    cut = (200, {"Content-Length": len(old)}, old[:-100_000])
    server.intercept = lambda path: next(calls) == 2 and cut
    with pytest.raises(MolbagError, match="changed during the run"):
        texts(f"{server.url}/big.txt")


def test_a_long_run_does_not_ask_again_and_again(server, monkeypatch):
    texts(f"{server.url}/big.txt")
    usual = len(server.asked)
    monkeypatch.setattr("molbag.engine.client.session._INPUT_CHECK_SECONDS", 0)
    texts(f"{server.url}/big.txt")
    assert len(server.asked) == 2 * usual


def test_an_archived_object_on_s3(server):
    """Ceph cannot archive, so this answers as Amazon's reference for GetObject and HeadObject says."""
    archived = b"<Error><Code>InvalidObjectState</Code><Message>The action is not valid</Message></Error>"
    answers = iter([(200, {"x-amz-storage-class": "GLACIER", "Content-Length": 6})])
    server.intercept = lambda path: next(answers, (403, {}, archived))
    with pytest.raises(UsageError, match=r"a\.smi: it is archived"):
        run("s3://bucket/a.smi", storage_options={"endpoint_url": server.url, "key": "a", "secret": "b"})


def serve(server, pages):
    server.pages = {path: (200, {}, text.encode()) for path, text in pages.items()}


def test_links_that_differ_only_in_their_query_are_different_files(server):
    links = '<a href="part.smi?n=10"> <a href="part.smi?n=2"> <a href="part.smi?n=2&download=1">'
    serve(server, {"/site/": links, "/site/part.smi?n=2": "CCO two\n", "/site/part.smi?n=10": "CCO ten\n"})
    assert ids(f"{server.url}/site/") == ["two", "ten"]


@pytest.mark.parametrize("link", ['href="?page=N"', 'href="index.php?offset=N"', 'rel="next" href="/list-N"'])
def test_every_page_of_an_index_is_read(server, link):
    site("", "1.smi", "2.smi", "3.smi")
    paths = ["/site/", *(urljoin("/site/", link.split('"')[-2].replace("N", str(number))) for number in range(2, 5))]
    pages = [
        f'<a href="/site/{min(n, 3)}.smi"><a href="?C=N;O=D"><a {link.replace("N", str(n + 1))}>' for n in range(1, 5)
    ]
    serve(server, dict(zip(paths, pages, strict=True)))  # the last repeats the third, and offers yet another
    ran = run(f"{server.url}/site/")
    assert [row[1] for row in ran.rows] == ["1.smi", "2.smi", "3.smi"]
    assert not ran.report["warnings"]


@pytest.mark.parametrize(("link", "named"), [("?letter=B", "./"), ("a.smi?n=2", "a.smi")])
def test_links_with_a_query_that_are_not_followed_are_named(server, link, named):
    site(f'<a href="{link}"> <a href="a.smi">', "a.smi")
    assert run(f"{server.url}/site/").report["warnings"][0].startswith(f"links with a query to {named} left out")


def test_a_file_that_is_still_being_made_is_waited_for(server):
    answers = [(202, {"Retry-After": "0"})] * 2
    server.intercept = lambda _: answers and answers.pop()
    assert texts(f"{server.url}/big.txt") == LINES


@pytest.mark.parametrize("status", [201, 202, 204, 205, 300, 304])
def test_an_answer_without_the_file_is_no_empty_file(server, status, monkeypatch):
    monkeypatch.setattr("molbag.storage.faults._pause", lambda _: 0)
    server.intercept = lambda _: (status, {})
    with pytest.raises(UsageError, match=f"HTTP {status}"):
        run(f"{server.url}/a.smi")


@pytest.mark.parametrize("nested", [False, True])
def test_headers_of_a_chained_url_stay_with_its_server(server, nested):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.smi", "CCO a\n")
    options = {"headers": {"X-Api-Key": "hunter2hunter2"}}
    options = {"http": {"client_kwargs": options} if nested else options}
    with web_server() as other:
        server.intercept = lambda path: (302, {"Location": other.url + path})
        assert ids(f"zip://a.smi::{server.url}/a.zip", storage_options=options) == ["a"]
    assert {headers["X-Api-Key"] for _, headers in server.asked} == {"hunter2hunter2"}
    assert {headers["X-Api-Key"] for _, headers in other.asked} == {None}
