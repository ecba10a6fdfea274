"""What the operator chose, checked before anything listens."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cogc.errors import InputError
from cogc.models.transport import is_loopback, is_server_url
from cogc.settings import Settings
from cogc.store.store import DEFAULT_TENANT

DEFAULT_PORT = 8484
SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Config:
    upstream: str
    settings: Settings = field(repr=False)
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    budget: int | None = None
    profile: str | None = None
    # The tenant of every request if `proxy.tokens` is not set.
    tenant: str = DEFAULT_TENANT
    shadow: bool = False
    memory: bool = False
    # The memory scope for a request that names no scope or user. If empty, such a request has no memory.
    scope: str = ""
    # Whether to rewrite history below the budget when that lowers the bill.
    economy: bool = False
    # For a model and its window, the size at which the client compacts. A budget that the proxy chooses stays below.
    compacts_at: Callable[[str, int | None], int | None] = lambda model, window: None
    # Whether to lower the budget for a client that keeps compacting first.
    learns_threshold: bool = True
    # Goes into each conversation's name, for a client that names no session of its own.
    session: str = ""
    # Whether to load the tokenizer before listening, and not at the first request.
    warms_up: bool = True
    # When False, a WebSocket is refused with 426, so the client falls back to HTTP, which can be fitted.
    websockets: bool = True
    # The shell command that expands a handle, for a client that has no MCP.
    expand_command: str = ""
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _check_upstream(self.upstream)
        if not self.tenants and not is_loopback(self.host):
            raise InputError(
                f"--host {self.host!r} is open to other machines, and no tokens are set; "
                "set COGC_PROXY_TOKENS=TENANT:TOKEN, or listen on 127.0.0.1"
            )
        if self.shadow and self.memory:
            raise InputError("--shadow changes nothing, so it cannot add or keep memories; drop one of the two flags")
        if self.scope and not self.memory:
            raise InputError(f"--scope {self.scope} names a memory, but memory is off; add --memory")

    @property
    def tenants(self) -> dict[str, str]:
        """Each token's tenant. An error gives an entry's place and never its text."""
        found: dict[str, str] = {}
        for place, entry in enumerate(self.settings.proxy.tokens, 1):
            tenant, _, token = entry.strip().partition(":")
            if not tenant or len(token) < SHORTEST_TOKEN:
                fix = f"write TENANT:TOKEN, with a token of {SHORTEST_TOKEN} characters or more"
                raise InputError(f"proxy.tokens: entry {place} cannot be used; {fix}")
            if found.setdefault(token, tenant) != tenant:
                raise InputError(f"proxy.tokens: entry {place} repeats another tenant's token; give each its own")
        return found

    @property
    def base_url(self) -> str:
        """What a request's path is added to. Clients send `/v1` themselves."""
        return self.upstream.rstrip("/").removesuffix("/v1")

    @property
    def is_local(self) -> bool:
        """Whether upstream looks like the user's own server: it is on loopback or, unlike any provider, lacks TLS."""
        url = urlsplit(self.upstream)
        return url.scheme == "http" or is_loopback(url.hostname or "")


def _check_upstream(upstream: str) -> None:
    if any(sign in upstream for sign in "@?#"):
        raise InputError("--upstream holds a login or a query; give only the server's address, as clients send the key")
    if not is_server_url(upstream):
        raise InputError(f"--upstream is {upstream!r}; give a URL such as http://127.0.0.1:8080")
