"""Who may use the proxy and as which tenant, and its refusals, in a shape that both providers' SDKs read."""

import base64
import hashlib
import secrets
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from aiohttp import web
from yarl import URL

from cogc.errors import BudgetError, CogcError, InputError, PurgedHandleError, StoreError, UnknownHandleError
from cogc.models.transport import address, is_loopback
from cogc.proxy import peers
from cogc.proxy.config import SHORTEST_TOKEN, Config
from cogc.settings import home
from cogc.text.secrets import redact
from cogc.text.strings import to_bytes

# The HTTP status for each kind of error. The first match is used.
_STATUSES = (
    (UnknownHandleError, 404),
    (PurgedHandleError, 410),
    (InputError, 400),
    (BudgetError, 422),
    (StoreError, 503),
)
_LONGEST_LINE = 400
# The headers that may carry a proxy token. If upstream needs no key, a client may send the token as its API key.
_TOKEN_HEADERS = ("X-Cogc-Token", "Authorization", "X-Api-Key")
# A client that can set nothing but its base URL sends the token in the path, as /cogc-token/TOKEN/v1/...
_TOKEN_PATH = "/cogc-token/"
_TOKEN_FILE = "proxy-token"


class RefusedError(CogcError):
    """A request that ends at the proxy, with the status to give it."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def error_response(error: CogcError) -> web.Response:
    by_kind = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    body = {"type": "error", "error": {"type": "cogc_error", "message": f"cogc: {error}"}}
    return web.json_response(body, status=error.status if isinstance(error, RefusedError) else by_kind)


def safe_line(text: str) -> str:
    """Text for a log or a header: one short line of ASCII with no secret. An error may quote what it choked on."""
    return " ".join(redact(text).split())[:_LONGEST_LINE].encode("unicode_escape").decode()


class Guard:
    """Admits the holders of `proxy.tokens` if any are set, or else the proxy's own user and a generated token."""

    def __init__(self, config: Config) -> None:
        self._config, self._is_shared = config, bool(config.tenants)
        tokens = config.tenants or {_generated_token(is_kept=config.port != 0): config.tenant}
        # The path prefix with a token that the owner's clients need if the OS cannot identify callers. Else empty.
        self.owners_path = "" if self._is_shared or peers.can_tell() else _TOKEN_PATH + next(iter(tokens))
        # Looked up by hash, so that the time taken says nothing about a token.
        self._tenants = {_hashed(token): tenant for token, tenant in tokens.items()}
        self._hosts = {_host_name(host) for host in (config.host, *config.allowed_hosts)} - {""}
        self._origins = {origin.rstrip("/").lower() for origin in config.allowed_origins}

    def check_source(self, request: web.Request) -> None:
        """Refuse web pages, which can reach loopback directly or by pointing a name of their own at it."""
        host = _host_name(request.headers.get("Host", ""))
        if not (is_loopback(host) or host in self._hosts or (self._is_shared and address(host))):
            raise RefusedError(403, f"the Host {host!r:.80} is not this proxy's; if it is, add it with --allow-host")
        if "Origin" in request.headers and not self.allows_origin(request):
            origin = request.headers["Origin"]
            raise RefusedError(403, f"pages from {origin!r:.80} may not call this proxy; add them with --allow-origin")

    def allows_origin(self, request: web.Request) -> bool:
        return request.headers.get("Origin", "").lower() in self._origins

    def tenant(self, request: web.Request, path_token: str) -> str:
        for token in (path_token, *(request.headers.get(name, "") for name in _TOKEN_HEADERS)):
            if tenant := self._tenant_of(token):
                return tenant
        how = f"as X-Cogc-Token, as the API key, or in the base URL as {_TOKEN_PATH}TOKEN"
        if self._is_shared:
            raise RefusedError(401, f"this proxy needs one of its tokens; send it {how}")
        peer, local = request.get_extra_info("peername"), request.get_extra_info("sockname")
        is_owners = peers.is_child if self.owners_path else peers.is_own
        if peer and local and is_owners(peer, local):
            return self._config.tenant
        where = f"which is in the address that it printed, or in the file {_TOKEN_FILE} in cogc's home"
        raise RefusedError(401, f"this proxy serves only the user who started it; send its token, {where}, {how}")

    def is_private(self, name: str, value: str) -> bool:
        """Whether a header is meant for the proxy alone."""
        return name.lower().startswith("x-cogc-") or self._tenant_of(value) is not None

    def _tenant_of(self, value: str) -> str | None:
        return self._tenants.get(_hashed(_token_in(value).strip()))


def split_token(request: web.Request) -> tuple[str, web.Request]:
    """The token in a request's path, if it has one, and the request without it."""
    target = request.rel_url.raw_path_qs
    if not target.startswith(_TOKEN_PATH):
        return "", request
    token, _, rest = target.removeprefix(_TOKEN_PATH).partition("/")
    return unquote(token), request.clone(rel_url=URL(f"/{rest.lstrip('/')}", encoded=True))


def _generated_token(*, is_kept: bool) -> str:
    """A random token. On a fixed port it is kept in cogc's home, so that a client's settings outlast a restart."""
    token, file = secrets.token_hex(SHORTEST_TOKEN), home() / _TOKEN_FILE
    if is_kept:
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch(0o600)
            if len(kept := file.read_text("ascii", "ignore").strip()) >= SHORTEST_TOKEN:
                return kept
            file.write_text(token, "ascii")
    return token


def _token_in(header: str) -> str:
    """A header's bare value, its Bearer token, or the password of a Basic login, which is how a browser sends it."""
    scheme, _, rest = header.partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(rest).decode().partition(":")[2]
        except ValueError:
            return ""
    return rest if scheme.lower() == "bearer" else header


def _hashed(token: str) -> bytes:
    return hashlib.sha256(to_bytes(token)).digest()


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
