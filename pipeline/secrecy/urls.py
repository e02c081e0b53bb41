"""The parts of a URL that may hold credentials. People paste passwords into URLs unescaped, so no parser will do."""

from __future__ import annotations

import re

_CHAIN = re.compile(r"(::)(?=\w+://)")
_USER_INFO = re.compile(
    r"""(?<=://)(?:
        [^/:\[]*:(?!\d+(?:[/?]|$)) .*? @(?=[^/@?]*(?:[/?]|$))  # a password may hold anything, and a port is no password
        | [^/?]*@
    )""",
    re.VERBOSE | re.DOTALL,
)
_DATABASE_USER_INFO = re.compile(  # its path is one name, so all before the last @ outside a query is private
    r"(?:postgres|mysql|mariadb|mssql|oracle)[\w+]*://(?P<private>[^/:\[]*:(?:(?!\?\w+=).)*@)",
    re.IGNORECASE | re.DOTALL,
)
_PARTS = re.compile(r".*?://(?P<server>[^/?#]*)(?P<path>/[^?]*(?=\?[\w-]+=)|.*)", re.DOTALL)
_PLAINLY_A_SERVER = re.compile(r"[^:]*(@[^:@]+:\d+)?|(.*@)?(localhost|\d+(\.\d+){3}|\[[\da-fA-F:.]+\])(:\d+)?")
_LIKELY_A_SERVER = re.compile(r"(.*@)?([\w.-]+:\d+|[\w-]+(\.[\w-]+)+)")
_SERVER_IN_PATH = re.compile(r"@(?!v?\d+(\.\d+){,2}/)[^/@]+(/|[:.]\d+$)")  # but `name@1.2/` has a version
_QUERY = re.compile(r"(?:(?P<web>https?://[^?]*)\?|\?(?=[^/]*=))(?P<query>.*)", re.IGNORECASE | re.DOTALL)
_URL_IN_TEXT = re.compile(r"\w+://[^\s'\"]+")
_PATH_WITH_QUERY = re.compile(r"(url: /[^\s?]*)\?\S*")


def public_name(url: str) -> str:
    """A URL without its user, password and query."""
    if "://" not in url:
        return url
    return "".join(_QUERY.sub(r"\g<web>", _split_user_info(link)[1]) for link in _CHAIN.split(url))


def with_public_urls(message: str) -> str:
    """A library may quote a URL that no job holds, such as the signed one that a server has redirected it to."""
    return _PATH_WITH_QUERY.sub(r"\1", _URL_IN_TEXT.sub(lambda url: public_name(url[0]), message))


def private_parts(url: str) -> list[tuple[str, str]]:
    """The user with the password, and the query, for each link of a chained URL."""
    parts = []
    for link in _CHAIN.split(url)[::2]:
        user_info, rest = _split_user_info(link)
        query = _QUERY.search(rest)
        parts.append((user_info, query["query"] if query else ""))
        if longer := _unescaped_user_info(link):
            parts.append((longer, ""))
    return parts


def may_have_unescaped_password(url: str) -> bool:
    """Then a library would take the user, or a piece of the password, for the host."""
    return any(map(_unescaped_user_info, _CHAIN.split(url)[::2]))


def _split_user_info(link: str) -> tuple[str, str]:
    if found := _DATABASE_USER_INFO.match(link):
        start, end = found.span("private")
    elif found := _USER_INFO.search(link):
        start, end = found.span()
    else:
        return "", link
    return link[start : end - 1], link[:start] + link[end:]


def _unescaped_user_info(link: str) -> str:
    """All before an @ that seems to be in the path, if that may as well end a password with a `/`, `?` or `#`."""
    parts = _PARTS.match(link)
    if not parts or "@" not in parts["path"] or _PLAINLY_A_SERVER.fullmatch(parts["server"]):
        return ""
    if _LIKELY_A_SERVER.fullmatch(parts["server"]) and not _SERVER_IN_PATH.search(parts["path"]):
        return ""
    return parts["server"] + parts["path"].rpartition("@")[0]
