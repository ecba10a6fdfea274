"""One JSON request over HTTP, with a time-out and bounded retries, and what a server's address or refusal means."""

import email.utils
import http.client
import ipaddress
import json
import re
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from cogc.errors import ModelError, OverflowedError

# The statuses that are retried, since the server is busy or briefly broken. 529 is Anthropic's "overloaded".
_PASSING = frozenset({408, 429, 500, 502, 503, 504, 529})
_FIRST_WAIT = 0.5
# A provider that asks for a longer pause than this is out of quota, and the user should hear of it now.
_LONGEST_WAIT = 60.0
# How providers, gateways and local servers word a prompt that is too long.
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window|limit)|(?:prompt|input|request|messages?) (?:is |are |was )?too long"
    r"|maximum (?:model|prompt|input|sequence) length|(?:input|prompt) token count|too many (?:input )?tokens"
    r"|reduce the (?:length|size) of|(?:exceed|over|beyond)[^.]{0,40}token limit|token[ _]limit[ _]exceeded"
    r"|(?:input|prompt) (?:length|tokens)[^.]{0,40}(?:exceed|longer than|should be)|too large for model",
    re.IGNORECASE,
)
_THINKING_WANTED = re.compile(r"(?:thinking|reasoning_content).{0,80}(?:passed back|is missing|is required)")
_KEY_ADVICE = "check the key in the variable that api_key_env names"
_ADVICE = {401: _KEY_ADVICE, 403: _KEY_ADVICE, 404: "check the model's name and the base URL"}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to a host that the user did not choose."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


@dataclass(frozen=True, repr=False)
class Endpoint:
    url: str
    headers: dict[str, str]
    key: str
    timeout: float
    retries: int

    def post(self, body: dict[str, Any]) -> Any:
        data = json.dumps(body).encode()
        attempt = 0
        while True:
            wait = min(_FIRST_WAIT * 2**attempt, _LONGEST_WAIT)
            try:
                return self._send(data)
            except urllib.error.HTTPError as error:
                with error:
                    wait = _retry_after(error.headers.get("Retry-After", ""), wait)
                    if error.code not in _PASSING or attempt >= self.retries or wait > _LONGEST_WAIT:
                        raise self._refusal(error) from error
            except TimeoutError as error:
                # Not retried: the model may still be at work on the first request, and bills for it.
                raise self.error(f"gave no answer in {self.timeout:g} s; raise the model's timeout") from error
            except (OSError, http.client.HTTPException) as error:
                if attempt >= self.retries:
                    reason = getattr(error, "reason", error)
                    raise self.error(f"cannot be reached ({reason}); check the base URL and the server") from error
            time.sleep(wait)
            attempt += 1

    def error(self, what: str, kind: type[ModelError] = ModelError) -> ModelError:
        return kind(f"the model at {self.url.partition('?')[0]} {self._without_key(what)}")

    def quote(self, text: str) -> str:
        """The start of what a server said, without the key, which some servers echo when they refuse it."""
        return " ".join(self._without_key(text).split())[:400]

    def _without_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text

    def _send(self, data: bytes) -> Any:
        proxies = urllib.request.ProxyHandler({} if is_loopback(urlsplit(self.url).hostname or "") else None)
        request = urllib.request.Request(self.url, data, self.headers)
        with urllib.request.build_opener(proxies, _NoRedirects).open(request, timeout=self.timeout) as response:
            text = response.read().decode("utf-8", "replace")
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise self.error(f"did not answer in JSON: {self.quote(text)!r}; check the base URL") from None

    def _refusal(self, error: urllib.error.HTTPError) -> ModelError:
        try:
            said = error.read().decode("utf-8", "replace")
        except (OSError, http.client.HTTPException):
            said = ""
        what = f"answered {error.code}: {self.quote(said) or error.reason}"
        if is_overflow(error.code, said):
            return self.error(f"{what}; lower the budget", OverflowedError)
        if location := error.headers.get("Location"):
            return self.error(f"{what}; it redirects to {location}: if you trust that, put it in the base URL")
        if pause := error.headers.get("Retry-After"):
            return self.error(f"{what}; try again later (Retry-After: {pause})")
        return self.error(f"{what}; {_ADVICE[error.code]}" if error.code in _ADVICE else what)


def is_server_url(text: str) -> bool:
    """Whether a text is an HTTP URL with a host, a usable port and no white space."""
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.split() == [text]
    except ValueError:
        return False


def address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((ip := address(host)) and ip.is_loopback)


def is_overflow(status: int, said: str) -> bool:
    """Whether a server refused a request as too long, in tokens or in bytes."""
    return status == 413 or (status in (400, 422) and bool(_OVERFLOW.search(said)))


def is_about_bytes(status: int, said: str) -> bool:
    """Whether a refusal is of the body's size, which says nothing about the model's window."""
    return status == 413 and not _OVERFLOW.search(said)


def wants_thinking(status: int, said: str) -> bool:
    """Whether a server refused a request because the model's earlier thinking was not in it."""
    return status == 400 and bool(_THINKING_WANTED.search(said))


def _retry_after(header: str, otherwise: float) -> float:
    """The seconds that the server asks for, as a number or a date."""
    try:
        return max(0.0, float(header))
    except ValueError:
        date = email.utils.parsedate_tz(header)
        return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else otherwise
