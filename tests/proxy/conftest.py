import json

import pytest
from click.testing import CliRunner
from support.proxy import ProxyProcess, ProxyThread

from cogc.cli import main


@pytest.fixture
def started(project):
    proxies = []
    yield proxies
    for proxy in proxies:
        proxy.stop()


@pytest.fixture
def serve(provider, started):
    """Starts a proxy in front of the provider. It takes the fields of `Config`."""

    def start(upstream=provider.origin, **options):
        started.append(ProxyThread(upstream, **options))
        return started[-1]

    return start


@pytest.fixture
def spawn(provider, started):
    """Starts `cogc serve` in front of the provider. It takes flags."""

    def start(*flags):
        started.append(ProxyProcess(provider.origin, *flags))
        return started[-1]

    return start


@pytest.fixture
def stats(started):
    """Stops the proxies, and gives the figures of `cogc stats` and its text."""

    def read(*flags, mode="live"):
        for proxy in started:
            proxy.stop()
        as_json, as_text = (CliRunner().invoke(main, ["stats", *flags, *more]).stdout for more in (["--json"], []))
        return json.loads(as_json)["proxy"][mode], as_text

    return read
