"""Which URLs a job may have called. They are read by the same parser that makes the request."""

from collections.abc import Iterable

import httpx

from app.core.errors import InvalidOption

_USUAL_PORTS = {"http": 80, "https": 443}


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise ValueError(str(error)) from None
    if url.scheme not in _USUAL_PORTS or not url.host or url.userinfo:
        raise ValueError("it has to be an http or https URL, with no user name in it")
    # The receiver may decode these, and so leave the path that was allowed.
    steps = url.path.replace("\\", "/").split("/")
    if any(step.partition(";")[0] == ".." or "%" in step for step in steps):
        raise ValueError("its path may not hold .., nor a % that is itself encoded")
    return url


def check_webhook(text: str, prefixes: Iterable[str]) -> None:
    if not (allowed := list(map(parse_url, prefixes))):
        raise _refusal("this server calls none. Its operator allows them with --webhook-urls")
    try:
        url = parse_url(text)
    except ValueError as error:
        raise _refusal(str(error)) from None
    if not any(_is_under(url, prefix) for prefix in allowed):
        raise _refusal("it is not under any of this server's --webhook-urls")


def _site(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.host, _USUAL_PORTS[url.scheme] if url.port is None else url.port


def _is_under(url: httpx.URL, prefix: httpx.URL) -> bool:
    is_within = f"{url.path}/".startswith(prefix.path.rstrip("/") + "/")
    return is_within and _site(url) == _site(prefix)


def _refusal(reason: str) -> InvalidOption:
    return InvalidOption(f"webhook: {reason}.", "webhook")
