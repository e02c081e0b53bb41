"""Chained URLs such as `zip://a.smi::https://host/a.zip`, which fsspec opens with an HTTP client of its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .http import is_other_server

if TYPE_CHECKING:
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse


def with_guarded_headers(url: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options for a link of the chain are under the name of its protocol."""
    link = url[url.index("::http") + 2 :]
    protocol = link.partition("://")[0]
    own = options.get(protocol, {})
    client = own.get("client_kwargs", {})
    guard = _HeaderGuard(link, (*own.get("headers", ()), *client.get("headers", ())))
    client = {**client, "middlewares": (*client.get("middlewares", ()), guard)}
    return {**options, protocol: {**own, "client_kwargs": client}}


@dataclass(frozen=True)
class _HeaderGuard:
    """aiohttp calls it for each request, also after a redirect."""

    trusted: str
    headers: tuple[str, ...]

    async def __call__(self, request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
        if is_other_server(self.trusted, str(request.url)):
            for name in self.headers:
                request.headers.popall(name, None)
        return await send(request)
