"""Tells passing faults, which are retried, from lasting ones, which are explained."""

from __future__ import annotations

import errno
from collections.abc import Iterator

import tenacity

from ..secrecy.masking import scrubbed
from ..secrecy.urls import with_public_urls

# Matched by name, so that no client library is imported only to look at its errors.
_NETWORK_ERRORS = {
    "ChunkedEncodingError",
    "ClientConnectionError",
    "ClientPayloadError",
    "ConnectionError",
    "HTTPClientError",
    "IncompleteReadError",
    "ProtocolError",
    "Timeout",
    "TimeoutError",
}
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_WRONG_KEY = "the access key or its secret is wrong; check storage_options or the AWS_* variables"
_S3_CAUSES = {
    "NoSuchBucket": "the bucket does not exist, and molbag never creates one",
    "InvalidAccessKeyId": f"{_WRONG_KEY} (the server does not know the key)",
    "SignatureDoesNotMatch": f"{_WRONG_KEY} (the secret does not fit the key)",
    "ExpiredToken": "the credentials have expired",
    "AccessDenied": "permission denied",
}
_HTTP_CAUSES = {401: "the server wants credentials", 403: "permission denied", 404: "no such file"}


def retrying() -> tenacity.Retrying:
    """Seven tries in about 16 seconds."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_passing),
        wait=tenacity.wait_exponential(multiplier=0.25),
        stop=tenacity.stop_after_attempt(7) | tenacity.stop_after_delay(120),
        reraise=True,
    )


def is_passing(error: BaseException) -> bool:
    return isinstance(error, Exception) and any(
        _http_status(link) in _PASSING_STATUSES or _NETWORK_ERRORS & {kind.__name__ for kind in type(link).__mro__}
        for link in _chain(error)
    )


def cause(error: BaseException) -> str:
    """Why a storage call failed, in a user's words."""
    for link in _chain(error):
        response = getattr(link, "response", None)
        if isinstance(response, dict) and (code := response.get("Error", {}).get("Code")) in _S3_CAUSES:
            return _S3_CAUSES[code]
        if (status := _http_status(link)) in _HTTP_CAUSES:
            return f"{_HTTP_CAUSES[status]} (HTTP {status})"
        if type(link).__name__ == "NoCredentialsError":
            return "no S3 credentials were found; set key and secret in storage_options, or anon: true for public data"
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    if isinstance(error, OSError) and error.errno in errno.errorcode and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    said = with_public_urls(scrubbed(str(error))).partition("\n")[0] or type(error).__name__
    if is_passing(error):
        return f"the server cannot be reached or keeps failing ({said})"
    return f"permission denied ({said})" if isinstance(error, PermissionError) else said


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _http_status(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        status: int | None = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return status
    return getattr(response, "status_code", None) or getattr(error, "status", None)
