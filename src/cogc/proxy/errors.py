"""The proxy's own refusals, in a shape that both providers' SDKs read."""

from aiohttp import web

from cogc.core.errors import BudgetError, CogcError, InputError, PurgedHandleError, StoreError, UnknownHandleError
from cogc.core.secrets import redact

# The first that matches counts.
_STATUSES = (
    (UnknownHandleError, 404),
    (PurgedHandleError, 410),
    (InputError, 400),
    (BudgetError, 422),
    (StoreError, 503),
)
_LONGEST_LINE = 400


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
