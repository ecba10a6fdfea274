"""`cogc wrap`: run a coding agent with the proxy in front of its model."""

import asyncio
import gc
import logging
import shutil
import signal
import sys
import tempfile
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click
from msgspec.structs import replace

from cogc.billing.bill import Totals, total
from cogc.cli.child import attached, end_like
from cogc.cli.common import profile_option, warn
from cogc.cli.serve import prepare_for_proxy, request_budget_option
from cogc.engine import resolve_store
from cogc.integrations.clients.launch import Launch
from cogc.integrations.clients.set_up import prepare
from cogc.proxy.config import Config
from cogc.settings import home, load_settings
from cogc.text.strings import counted

if TYPE_CHECKING:
    from cogc.proxy.server import Proxy

# Clients tell what kind of server they talk to from how its address ends, so the proxy's address ends the same way.
_API_PATHS = ("/v1", "/backend-api/codex", "/backend-api")
_DRAIN_SECONDS, _WAKE_SECONDS = 2, 0.05


@click.command("wrap", context_settings={"ignore_unknown_options": True})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="CLIENT [-- ARGS]...")
@click.option("--upstream", default="", metavar="URL", help="The model server. By default, the client's own.")
@request_budget_option
@profile_option
@click.option(
    "--allow-managed-account",
    is_flag=True,
    help="Wrap even though the client then skips its organisation's remote policy or regional routing.",
)
def wrap_command(
    command: tuple[str, ...], upstream: str, budget: int | None, profile: str | None, allow_managed_account: bool
) -> None:
    """Run a coding agent through cogc, with its own settings and login, and say what that saved.

    CLIENT is codex, opencode, claude, pi, qwen, aider or mini. With --upstream, it may be any program that reads
    OPENAI_BASE_URL or ANTHROPIC_BASE_URL.
    """
    # Nearly all that is loaded now stays, so collecting garbage meanwhile would only hold up the client's start.
    gc.disable()
    prepare_for_proxy()
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    log = _Log(home() / "wrap.log", encoding="utf-8", delay=True)
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[log])
    with tempfile.TemporaryDirectory(prefix="cogc-wrap-") as folder, closing(_Proxies(budget, profile)) as proxies:
        if upstream:
            # `Config` raises for an address that the proxy cannot use.
            Config(upstream, load_settings())
        launch = prepare(command, proxies.address_for, Path(folder), upstream, guards_account=not allow_managed_account)
        # The address may hold a token, so it is shown only on a terminal and never goes into a log.
        if proxies.running and sys.stderr.isatty():
            warn(f"watch this run at {next(iter(proxies.running.values())).page_url}")
        gc.freeze()
        gc.enable()
        program, *arguments = map(proxies.without_token, launch.arguments)
        # On Windows, only a search finds the `.cmd` file that npm installs.
        with attached([shutil.which(program) or program, *arguments], launch.variables) as client:
            # A plain wait would miss a signal that lands on a worker thread: its handler runs once this thread wakes.
            while client.poll() is None:
                proxies.loop.run(asyncio.sleep(_WAKE_SECONDS))
        # People press Ctrl-C more often than the client needs, and the last press must not change its status.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    warn(*filter(None, (proxy.window_text for proxy in proxies.running.values())))
    logged = f"; {counted(log.count, 'warning')} in {log.baseFilename}" if log.count else ""
    warn(_closing_line(total(proxy.totals() for proxy in proxies.running.values()), launch) + logged)
    end_like(client.returncode)


class _Proxies:
    """A proxy for each model server that the client may use. They serve while `loop` runs."""

    def __init__(self, budget: int | None, profile: str | None) -> None:
        self.running: dict[str, Proxy] = {}
        self._budget, self._profile = budget, profile
        settings = load_settings()
        # The access tokens in the settings are for a shared proxy. The client has none of them, so they are dropped.
        self._settings = replace(settings, proxy=replace(settings.proxy, tokens=(), drain_seconds=_DRAIN_SECONDS))
        self._stack, self.loop = AsyncExitStack(), asyncio.Runner()
        self._store = self._stack.enter_context(closing(resolve_store(None, settings)))

    def address_for(self, launch: Launch, url: str) -> str:
        from cogc.proxy.server import running

        url = url.rstrip("/")
        end = next((end for end in _API_PATHS if url.endswith(end)), "")
        if (upstream := url.removesuffix(end)) not in self.running:
            config = Config(
                upstream,
                replace(self._settings, models=launch.models(self._settings.models)),
                port=0,
                budget=self._budget,
                profile=self._profile,
                economy=True,
                compacts_at=launch.compacts_at,
                learns_threshold=launch.client.compacts_by_usage,
                session="" if launch.client.transcripts else launch.folder.name,
                websockets=False,
                warms_up=False,
                expand_command="cogc expand",
            )
            self.running[upstream] = self.loop.run(self._stack.enter_async_context(running(config, self._store)))
        return self.running[upstream].url + end

    def without_token(self, argument: str) -> str:
        """Strip the access token from proxy URLs, since others can read a command line. Wrap's children need none."""
        for url in (proxy.url for proxy in self.running.values()):
            argument = argument.replace(url, url.removesuffix(urlsplit(url).path))
        return argument

    def close(self) -> None:
        self.loop.run(self._stack.aclose())
        self.loop.close()


class _Log(logging.FileHandler):
    """The terminal belongs to the client, so warnings go to a file."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1
        super().emit(record)


def _closing_line(sums: Totals, launch: Launch) -> str:
    if not sums.requests:
        return f"no request of {launch.client.title} was answered through cogc, so nothing was saved"
    done = f"{counted(sums.requests, 'request')}, {counted(sums.checkpoints, 'checkpoint')}"
    without, with_cogc = sums.bills
    verdict, difference = "lost" if sums.change > 0 else "saved", abs(without - with_cogc)
    if sums.is_local:
        clauses = [f"{done}: {sums.reading_text}"]
    elif sums.tokens_with == sums.tokens_without:
        clauses = [f"nothing was worth shortening: {done}, {sums.tokens_with:,} input tokens"]
    elif sums.beyond_window:
        # Without cogc the client would have compacted or stopped, so there is no whole bill to compare with.
        unknown = f"no saving or loss is claimed for the {sums.beyond_window:,} too long to send without cogc"
        others = f"the others {verdict} about {sums.amount(difference)}" if round(sums.change, 2) else ""
        clauses = [f"{done}, {sums.amount(with_cogc)}", unknown, others, sums.lacking_text]
    else:
        share = f"{abs(sums.change):.0%}"
        priced = f"{sums.amount(difference)} of {sums.amount(without)} at list prices ({share})"
        tokens = f"{sums.tokens_with:,} input tokens in place of {sums.tokens_without:,}"
        amount = priced if sums.is_priced else f"{share} of the bill"
        clauses = [f"{verdict} about {amount}: {done}, {tokens}", sums.lacking_text]
    return "; ".join(filter(None, [*clauses, "for the page, run `cogc stats -o run.html`"]))
