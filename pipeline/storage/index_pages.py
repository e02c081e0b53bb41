"""The files that an HTTP server's index page links to."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from bs4 import BeautifulSoup
from requests.utils import requote_uri

from . import http
from .location import Location
from .table_formats import refuse_if_marked


@dataclass
class Links:
    files: dict[str, Location] = field(default_factory=dict)
    """By their path from the first page."""
    elsewhere: dict[str, None] = field(default_factory=dict)
    """The paths of subfolders, and of files that would match if they were in the page's own folder."""


def names_an_index(location: Location) -> bool:
    path = urlsplit(location.url).path
    return not path or path.endswith("/") or "*" in path


def matching_links(pattern: Location) -> Links:
    url = urlsplit(pattern.url)
    folder = url.path[: url.path.partition("*")[0].rfind("/") + 1]
    wild = url.path[len(folder) :]
    steps = [unquote(step) or "*" for step in wild.split("/")]
    links = Links()
    _follow(replace(pattern, url=url._replace(path=folder or "/").geturl()), steps, "", links)
    return links


def _follow(page: Location, steps: list[str], prefix: str, links: Links) -> None:
    entries, elsewhere = _entries(page)
    refuse_if_marked(page, {name.rstrip("/") for name in entries})
    is_deep = steps[0] == "**"
    step, *deeper = (steps[1:] or ["*"]) if is_deep else steps
    for name, location in entries.items():
        is_folder, matches = name.endswith("/"), fnmatchcase(name.rstrip("/"), step)
        if "/" in name.rstrip("/") and not is_deep and steps != ["*"]:  # a file of a subfolder
            links.elsewhere |= dict.fromkeys([prefix + name] * (matches and not deeper))
            continue
        if is_folder and is_deep:
            _follow(location, steps, prefix + name, links)
        if is_folder and matches and deeper:
            _follow(location, deeper, prefix + name, links)
        elif matches and not deeper and not is_folder:
            links.files[prefix + name] = location
        elif step == "*" and not deeper and not is_deep:
            links.elsewhere[prefix + name] = None
    if not deeper and not is_deep:
        links.elsewhere |= {
            path: None for path in elsewhere if path[-1:] != "/" and fnmatchcase(path.rpartition("/")[2], step)
        }


def _entries(page: Location) -> tuple[dict[str, Location], list[str]]:
    """What lies in or below the page's folder, with a final `/` for a folder; and the paths of the other links."""
    page_url, html, encoding = page.attempt("list", lambda: _download(page))
    soup = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    base = next(_resolved(page_url, soup, "base"), page_url)
    folders = {_place(urljoin(url, ".")) for url in (page.url, page_url, base)}
    entries: dict[str, Location] = {}
    elsewhere = []
    for url in sorted(_resolved(base, soup, "a"), key=lambda url: "?" in url):  # `a.smi?view` is a page about it
        host, path = _place(url)
        cut = path.rstrip("/").rfind("/") + 1
        if (host, path[:cut]) in folders and (host, path) not in folders:
            entries.setdefault(path[cut:], http.linked_from(page, url))
        elif not path.endswith("/") and (tops := [top for at, top in folders if at == host and path.startswith(top)]):
            entries.setdefault(path.removeprefix(max(tops, key=len)), http.linked_from(page, url))
        else:
            elsewhere.append(path)
    return entries, elsewhere


def _download(page: Location) -> tuple[str, bytes, str | None]:
    with http.get(page) as response:
        names_encoding = "charset" in response.headers.get("Content-Type", "")
        return response.url, response.content, response.encoding if names_encoding else None


def _resolved(base: str, soup: BeautifulSoup, tag: str) -> Iterator[str]:
    for element in soup.find_all(tag, href=True):
        with suppress(ValueError):  # no URL at all
            url = requote_uri(urldefrag(urljoin(base, str(element["href"]).strip())).url)
            if url.lower().startswith(("http://", "https://")) and _place(url):
                yield url


def _place(url: str) -> tuple[tuple[str | None, int | None], str]:
    """The same for two spellings, and for `http` and `https`."""
    parts = urlsplit(url)
    port = None if parts.port in (80, 443) else parts.port
    return (parts.hostname, port), unquote(parts.path, errors="surrogateescape")
