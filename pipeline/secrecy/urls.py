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
_QUERY = re.compile(r"(?:(?P<web>https?://[^?]*)\?|\?(?=[^/]*=))(?P<query>.*)", re.IGNORECASE | re.DOTALL)
_URL_IN_TEXT = re.compile(r"\w+://[^\s'\"]+")
_PATH_WITH_QUERY = re.compile(r"(url: /[^\s?]*)\?\S*")


def public_name(url: str) -> str:
    """A URL without its user, password and query."""
    if "://" not in url:
        return url
    return "".join(_QUERY.sub(r"\g<web>", _USER_INFO.sub("", link, count=1)) for link in _CHAIN.split(url))


def with_public_urls(message: str) -> str:
    """A library may quote a URL that no job holds, such as the signed one that a server has redirected it to."""
    return _PATH_WITH_QUERY.sub(r"\1", _URL_IN_TEXT.sub(lambda url: public_name(url[0]), message))


def private_parts(url: str) -> list[tuple[str, str]]:
    """The user with the password, and the query, for each link of a chained URL."""
    parts = []
    for link in _CHAIN.split(url)[::2]:
        user_info, query = _USER_INFO.search(link), _QUERY.search(_USER_INFO.sub("", link, count=1))
        parts.append((user_info[0][:-1] if user_info else "", query["query"] if query else ""))
    return parts
