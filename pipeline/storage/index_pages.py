"""The files that an HTTP server's index page links to."""

from __future__ import annotations

import re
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

_PRESENTATION = re.compile(r"[CFOV]|(?i:(sort|order).*|layout|view|preview|download|dl|raw|inline)")
_PAGING = re.compile(r"p|pg|.*page.*|offset|start.*|skip|from|after|.*marker|.*cursor|continu.*|next.*", re.IGNORECASE)
_INDEX_SCRIPT = re.compile(r"/index\.(php|html?|cgi|aspx?|jsp)\?.*")

Place = tuple[tuple[str | None, int | None], str]
Query = frozenset[tuple[str, str]]


@dataclass
class Links:
    files: dict[str, list[Location]] = field(default_factory=dict)
    """By their path from the first page. Those of one path differ in their query."""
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
    index = _read_index(page)
    refuse_if_marked(page, {name.rstrip("/") for name in index.entries})
    if index.has_other_views:
        links.elsewhere[f"links with a query to {prefix or './'}"] = None
    is_deep = steps[0] == "**"
    step, *deeper = (steps[1:] or ["*"]) if is_deep else steps
    for name, by_query in index.entries.items():
        plain = by_query.get(frozenset())  # beside it, a link with a query may as well give the file's history
        locations = [plain] if plain else list(by_query.values())
        is_folder, matches = name.endswith("/"), fnmatchcase(name.rstrip("/"), step)
        if "/" in name.rstrip("/") and not is_deep and steps != ["*"]:  # a file of a subfolder
            links.elsewhere |= dict.fromkeys([prefix + name] * (matches and not deeper))
            continue
        for location in locations if is_folder else ():
            if is_deep:
                _follow(location, steps, prefix + name, links)
            if matches and deeper:
                _follow(location, deeper, prefix + name, links)
        if matches and not deeper and not is_folder:
            links.files[prefix + name] = list(dict.fromkeys(links.files.get(prefix + name, []) + locations))
            if len(locations) < len(by_query):
                links.elsewhere[f"links with a query to {prefix}{name}"] = None
        elif step == "*" and not deeper and not is_deep:
            links.elsewhere[prefix + name] = None
    if not deeper and not is_deep:
        links.elsewhere |= {
            path: None for path in index.elsewhere if path[-1:] != "/" and fnmatchcase(path.rpartition("/")[2], step)
        }


@dataclass
class _Index:
    """What all the pages of one folder's index link to."""

    entries: dict[str, dict[Query, Location]] = field(default_factory=dict)
    """What lies in or below the folder, with a final `/` for a folder."""
    elsewhere: list[str] = field(default_factory=list)
    has_other_views: bool = False
    """A link to the index itself has a query that neither sorts it nor turns the page."""


def _read_index(first: Location) -> _Index:
    index, pages = _Index(), [first]
    known, contents = {first.url}, set()
    for page in pages:
        content, further = _read_page(first, page, index)
        if content not in contents:  # some servers offer a next page for ever
            contents.add(content)
            pages += [_linked_from(first, url) for url in further if url not in known]
            known.update(further)
    return index


def _read_page(first: Location, page: Location, index: _Index) -> tuple[frozenset[str], list[str]]:
    """Adds to `index`. Gives the links to entries, and those to other pages."""
    page_url, html, encoding = page.attempt("list", lambda: _download(page))
    soup = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    base = next(_resolved(page_url, soup, "base"), page_url)
    folders = {_place(urljoin(url, ".")) for url in (first.url, page_url, base)}
    further = [url for url in _resolved(base, soup, "[rel~=next]") if _place(url)[0] == _place(page_url)[0]]
    content = set()
    for url in _resolved(base, soup, "a"):
        query = _query(url)
        if url in further:
            continue
        if _place(_INDEX_SCRIPT.sub("/", url)) in {*folders, _place(page_url)}:
            turns_page = any(_PAGING.fullmatch(name) for name, _ in query)
            further += [url] * turns_page
            index.has_other_views |= not turns_page and not query <= _query(first.url)
        elif name := _name_within(folders, url):
            content.add(url)
            links = index.entries.setdefault(name, {})
            if query not in links or not urlsplit(url).query:  # `a.smi?view` is a page about `a.smi`
                links[query] = _linked_from(first, url)
        else:
            index.elsewhere.append(_place(url)[1])
    return frozenset(content), list(dict.fromkeys(further))


def _linked_from(page: Location, url: str) -> Location:
    """The page's user, password and headers go to its own server only."""
    if http.is_other_server(page.url, url):
        return Location(url)
    link = urlsplit(url)
    user_info, at, _ = urlsplit(page.url).netloc.rpartition("@")
    return replace(page, url=link._replace(netloc=user_info + at + link.netloc.rpartition("@")[2]).geturl())


def _name_within(folders: set[Place], url: str) -> str | None:
    host, path = _place(url)
    cut = path.rstrip("/").rfind("/") + 1
    if (host, path[:cut]) in folders:
        return path[cut:]
    tops = [top for at, top in folders if at == host and path.startswith(top)]
    return path.removeprefix(max(tops, key=len)) if tops and not path.endswith("/") else None


def _query(url: str) -> Query:
    """Without the fields that only say how to sort or show the same thing."""
    fields = (text.partition("=") for text in re.split("[&;]", urlsplit(url).query))
    return frozenset((name, value) for name, _, value in fields if name and not _PRESENTATION.fullmatch(name))


def _download(page: Location) -> tuple[str, bytes, str | None]:
    with http.get(page.url, page.options) as response:
        names_encoding = "charset" in response.headers.get("Content-Type", "")
        return response.url, response.content, response.encoding if names_encoding else None


def _resolved(base: str, soup: BeautifulSoup, selector: str) -> Iterator[str]:
    for element in soup.select(f"{selector}[href]"):
        with suppress(ValueError):  # no URL at all
            url = requote_uri(urldefrag(urljoin(base, str(element["href"]).strip())).url)
            if url.lower().startswith(("http://", "https://")) and _place(url):
                yield url


def _place(url: str) -> Place:
    """The same for two spellings, and for `http` and `https`."""
    parts = urlsplit(url)
    port = None if parts.port in (80, 443) else parts.port
    return (parts.hostname, port), unquote(parts.path, errors="surrogateescape")
