"""The settings of `saidwhen serve`."""

from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import Field, model_validator

from app.core.settings import CommaList, UnlessInjected
from app.jobs.settings import JobSettings


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class ServerSettings(JobSettings):
    host: str = "127.0.0.1"
    """Address to listen on. Any but loopback needs API keys, or --no-auth."""
    port: Annotated[int, UnlessInjected] = Field(8000, ge=0, le=65535)
    """Port to listen on."""
    api_keys: CommaList = Field((), repr=False)
    """Bearer keys, separated by commas."""
    no_auth: bool = False
    """Serve an address other than loopback with no key."""
    published_on_loopback: bool = False
    """For a container whose port only its own host can reach: need no key, as on loopback, and so
    answer only to localhost."""
    cors_origins: CommaList = ()
    """Origins whose pages may call the API, separated by commas."""
    max_upload_mb: float = Field(8192, gt=0)
    """Largest request body, in MiB."""
    max_requests: int = Field(64, ge=1)
    """Most uploads arriving, queued or running at once; more get 429."""
    max_live_sessions: int | None = Field(None, ge=0)
    """Most live sessions at once; more get 429 at the handshake. When absent: four a core."""
    stall_seconds: float = Field(60, gt=0)
    """An upload that brings less than 1 KiB in this long gets 408. A client that reads none of
    its reply for this long is dropped, and so is a live session that sends nothing."""
    drain_seconds: int = Field(120, ge=0)
    """How long requests in flight may take to finish after SIGTERM."""

    @model_validator(mode="after")
    def _closed_unless_opened(self) -> Self:
        if not (
            self.api_keys or self.no_auth or self.published_on_loopback or is_loopback(self.host)
        ):
            raise ValueError(
                f"Other machines can reach {self.host!r}. Set SAIDWHEN_API_KEYS, or pass --no-auth "
                "(SAIDWHEN_NO_AUTH=true) to let anyone in."
            )
        return self
