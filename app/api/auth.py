"""Who may call: holders of a key or, with no keys set, anyone but another site's web page."""

import hashlib
import hmac
from base64 import b64decode
from contextlib import suppress
from itertools import pairwise
from typing import Annotated
from urllib.parse import unquote_to_bytes

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from app.api.errors import Forbidden
from app.api.settings import ServerSettings, is_loopback
from app.core.errors import Unauthorized

_SCHEMES = ("bearer", "token")
_OPENAI_KEY = "openai-insecure-api-key."
_bearer = HTTPBearer(auto_error=False, description="Needed if the server was given API keys.")


async def authorize(request: Request, _documented: Annotated[object, Depends(_bearer)]) -> None:
    """The same, in a way that the OpenAPI document can show."""
    await admit(request)


async def admit(request: HTTPConnection) -> None:
    """Runs before the body is read. Sets `request.state.key_id`, which is "" with no keys."""
    settings: ServerSettings = request.app.state.settings
    if not settings.api_keys:
        _refuse_other_sites(request, settings)
        request.state.key_id = ""
        return
    # Digests are of one length, and every key is tried, so the time taken tells nothing.
    given = _digest(_given_key(request))
    if not sum(hmac.compare_digest(given, _digest(key.encode())) for key in settings.api_keys):
        raise Unauthorized("The API key is missing or wrong. Send `Authorization: Bearer KEY`.")
    request.state.key_id = given


def _digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def chosen_subprotocol(socket: HTTPConnection) -> str | None:
    offered = socket.scope.get("subprotocols", ())
    return next((it for it in offered if it.lower() in (*_SCHEMES, "realtime")), None)


def _given_key(request: HTTPConnection) -> bytes:
    # A browser can set no header on a WebSocket, so its key comes among the subprotocols.
    for before, offer in pairwise(["", *request.scope.get("subprotocols", ())]):
        if before.lower() in _SCHEMES or offer.startswith(_OPENAI_KEY):
            return unquote_to_bytes(offer.removeprefix(_OPENAI_KEY))
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() in _SCHEMES:
        return credentials.strip().encode("latin-1")
    if scheme.lower() == "basic":  # Bazarr takes only a URL, so: http://bazarr:KEY@host
        with suppress(ValueError):
            return b64decode(credentials).partition(b":")[2]
    return b""


def _refuse_other_sites(request: HTTPConnection, settings: ServerSettings) -> None:
    """Any page that the user visits can post a form to loopback: CORS only hides the reply."""
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    # A site that points its own name at 127.0.0.1 is same-origin, and could read replies too.
    if not (settings.no_auth or is_loopback(name) or name.endswith(".localhost")):
        raise Forbidden(
            "With no API key, this server answers only to localhost. To reach it by another name, "
            "as through a proxy, set SAIDWHEN_API_KEYS or pass --no-auth."
        )
    origin = request.headers.get("origin")
    if not (
        origin is None
        or origin.partition("://")[2] == host
        or request.headers.get("sec-fetch-site") == "same-origin"  # a proxy may change Host
        or {origin, "*"}.intersection(settings.cors_origins)
    ):
        raise Forbidden("Pages of other sites may not call this server. See --cors-origins.")
