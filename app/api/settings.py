"""The settings of `saidwhen serve`."""

from pydantic import Field

from app.settings import CommaList, Settings


class ServerSettings(Settings):
    host: str = "127.0.0.1"
    """Address to listen on. Any but loopback needs API keys, or --no-auth."""
    port: int = Field(8000, ge=0, le=65535)
    """Port to listen on."""
    api_keys: CommaList = Field((), repr=False)
    """Bearer keys, separated by commas."""
    no_auth: bool = False
    """Serve an address other than loopback with no key."""
    cors_origins: CommaList = ()
    """Origins whose pages may call the API, separated by commas."""
    max_upload_mb: float = Field(8192, gt=0)
    """Largest request body, in MiB."""
    max_requests: int = Field(64, ge=1)
    """Most uploads arriving, queued or running at once; more get 429."""
    stall_seconds: float = Field(60, gt=0)
    """An upload that sends nothing for this long gets 408."""
    drain_seconds: int = Field(120, ge=0)
    """How long requests in flight may take to finish after SIGTERM."""
