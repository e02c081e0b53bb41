"""FTP servers, through a few connections that all threads share.

fsspec's own backend logs in for each call, reports a busy server as a missing file, and gives a link the size of its
own text. Its code for logging in and for writing is used as it is.
"""

from __future__ import annotations

import ftplib
import posixpath
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from fsspec import AbstractFileSystem
from fsspec.implementations.ftp import FTPFileSystem

_MOST_CONNECTIONS = 3  # public servers allow an address only a few
_UNIX_LINE = re.compile(r"([-dl])\S{9,}\s.*?\s(\d+)\s+(\w{3}\s+\d+\s+[\d:]+) (.+)")
_SERVER = re.compile(r"(?:ftp://[^/]*)?", re.IGNORECASE)
_UNKNOWN_COMMAND = ("500", "502", "504")

Entry = dict[str, Any]


class _Connections:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._idle: list[FTPFileSystem] = []
        self._open = 0
        self._most = _MOST_CONNECTIONS

    @contextmanager
    def borrowed(self) -> Iterator[ftplib.FTP]:
        """A lost connection is raised as the server's "try later", since fsspec's listings skip over an OSError."""
        try:
            login = self._take()
        except (EOFError, ConnectionError, TimeoutError) as error:
            raise ftplib.error_temp(str(error) or "the connection was closed") from None
        is_sound = False
        try:
            yield login.ftp
            is_sound = True
        except (ftplib.error_perm, FileNotFoundError):
            is_sound = True
            raise
        except (EOFError, OSError) as error:
            raise ftplib.error_temp(str(error) or "the connection was closed") from None
        finally:
            self._give_back(login, is_sound)

    def _take(self) -> FTPFileSystem:
        with self._changed:
            while not self._idle:
                if self._open >= self._most:
                    self._changed.wait()
                    continue
                try:
                    self._idle.append(FTPFileSystem(**self._settings))
                    self._open += 1
                except (ftplib.Error, EOFError, OSError):
                    if not self._open:
                        raise
                    self._most = self._open  # the server allows no more
            return self._idle.pop()

    def _give_back(self, login: FTPFileSystem, is_sound: bool) -> None:
        with self._changed:
            self._idle.append(login)
            while self._idle and not is_sound:  # what has ended one, such as a long pause, has ended the others
                self._idle.pop().ftp.close()
                self._open -= 1
            self._changed.notify_all()

    def __getattr__(self, command: str) -> Callable[..., Any]:
        """Stands in for the one connection that fsspec's methods expect."""

        def call(*arguments: Any, **options: Any) -> Any:
            with self.borrowed() as ftp:
                return getattr(ftp, command)(*arguments, **options)

        return call


class _SharedFileSystem(FTPFileSystem):  # type: ignore[misc]
    def __init__(self, **settings: Any) -> None:
        AbstractFileSystem.__init__(self, use_listings_cache=False)
        self.ftp = _Connections(settings)
        self.tempdir = None  # for transactions, which molbag does not use

    def __del__(self) -> None:
        """Each connection closes itself."""

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        """FTP has no queries, so a `?` or `#` belongs to the path."""
        return "/" + _SERVER.sub("", path, count=1).strip("/")

    def info(self, path: str, **_: Any) -> Entry:
        with self.ftp.borrowed() as ftp:
            entry = _entry(ftp, self._strip_protocol(path))
        if entry is None:
            raise FileNotFoundError(path)
        return entry

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        path = self._strip_protocol(path)
        with self.ftp.borrowed() as ftp:
            if not _enters(ftp, path):
                raise FileNotFoundError(path)
            entries = list(_entries(ftp, path))
        return entries if detail else [entry["name"] for entry in entries]

    def rm_file(self, path: str) -> None:
        (self.ftp.rmd if self.info(path)["type"] == "directory" else self.ftp.delete)(path)

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **_: Any) -> bytes:
        with self.ftp.borrowed() as ftp:
            ftp.voidcmd("TYPE I")
            with ftp.transfercmd(f"RETR {path}", start or None) as channel, channel.makefile("rb") as stream:
                data = stream.read(-1 if end is None else end - (start or 0))
            try:
                ftp.voidresp()
            except (ftplib.error_temp, ftplib.error_perm) as complaint:
                has_hung_up_early = end is not None and len(data) == end - (start or 0)
                if not has_hung_up_early or str(complaint).startswith("421"):
                    raise
        return data


_file_systems: dict[str, _SharedFileSystem] = {}


def file_system(url: str, options: Mapping[str, Any]) -> tuple[AbstractFileSystem, str]:
    server = FTPFileSystem._get_kwargs_from_urls("/".join(url.split("/")[:3]))
    login = {name: unquote(server[name]) for name in ("username", "password") if name in server}
    settings = {**server, **login, **options}
    shared = _file_systems.setdefault(repr(sorted(settings.items())), _SharedFileSystem(**settings))
    return shared, shared._strip_protocol(url)


def _enters(ftp: ftplib.FTP, path: str) -> bool:
    try:
        ftp.cwd(path)
    except ftplib.error_perm:
        return False
    return True


def _entry(ftp: ftplib.FTP, path: str) -> Entry | None:
    """Follows a link."""
    if _enters(ftp, path):
        return {"name": path, "type": "directory", "size": 0, "unique": ftp.pwd()}
    ftp.voidcmd("TYPE I")
    try:
        entry = {"name": path, "type": "file", "size": ftp.size(path)}
    except ftplib.error_perm as refusal:
        if str(refusal).startswith(_UNKNOWN_COMMAND):
            raise
        return None
    with suppress(ftplib.error_perm):
        entry["modify"] = ftp.voidcmd(f"MDTM {path}")[4:]
    return entry


def _entries(ftp: ftplib.FTP, folder: str) -> Iterator[Entry]:
    """Of the current folder."""
    real_folder = ftp.pwd()
    for name, facts in _listing(ftp):
        path, kind = posixpath.join(folder, name), facts.get("type", "").lower()
        if name in (".", "..") or kind in ("cdir", "pdir"):
            continue
        if kind == "dir":
            unique = facts.get("unique") or posixpath.join(real_folder, name)
            yield {"name": path, "type": "directory", "size": 0, "unique": unique}
        elif kind == "file" and "size" in facts:
            yield {"name": path, "type": "file", "size": int(facts["size"]), "modify": facts.get("modify", "")}
        elif entry := _entry(ftp, path):
            yield entry


def _listing(ftp: ftplib.FTP) -> list[tuple[str, dict[str, str]]]:
    """vsftpd has no MLSD, and the lines of LIST follow no standard."""
    try:
        return list(ftp.mlsd())
    except ftplib.error_perm as refusal:
        if not str(refusal).startswith(_UNKNOWN_COMMAND):
            raise
    lines: list[str] = []
    ftp.retrlines("LIST -a", lines.append)
    matches = [_UNIX_LINE.fullmatch(line) for line in lines if not line.startswith("total ")]
    if not all(matches):
        return [(posixpath.basename(name), {}) for name in ftp.nlst()]
    return [
        (name.partition(" -> ")[0], {})
        if kind == "l"
        else (name, {"type": "dir" if kind == "d" else "file", "size": size, "modify": date})
        for kind, size, date, name in (match.groups() for match in matches if match)
    ]
