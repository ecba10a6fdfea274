"""A proxy on loopback, in a thread or as a process, and a plain HTTP client for it."""

import asyncio
import http.client
import json
import re
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import closing
from urllib.parse import urlsplit

from cogc.engine import resolve_store
from cogc.proxy.config import Config
from cogc.proxy.server import running
from cogc.settings import load_settings

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}


def body_of(agent, **fields):
    """The request that an `Agent` would send now."""
    system = {"responses": {"instructions": agent.system}, "anthropic": {"system": agent.system}}.get(agent.format, {})
    return {"model": "mock", "input" if agent.format == "responses" else "messages": agent.history} | system | fields


class Client:
    url = ""

    def open(self, path, body=None, headers=None, method=None):
        """A connection on which the request has been sent."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        url = urlsplit(self.url)
        connection = http.client.HTTPConnection(url.netloc, timeout=30)
        connection.request(method or ("GET" if body is None else "POST"), url.path + path, data, headers or {})
        return connection

    def call(self, *request, **named):
        """The response, with its body as `data`."""
        with closing(self.open(*request, **named)) as connection:
            response = connection.getresponse()
            response.data = response.read()
            return response

    def send(self, agent, headers=None, **fields):
        return self.call(PATHS[agent.format], body_of(agent, **fields), headers)

    def metric(self, name):
        return float(re.search(rf"^cogc_{re.escape(name)} (\S+)$", self.call("/metrics").data.decode(), re.M)[1])


class ProxyThread(Client):
    def __init__(self, upstream, **options):
        config, started = Config(upstream, load_settings(), **{"port": 0} | options), Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run(config, started)), daemon=True)
        self._thread.start()
        self.url, self._loop, self._stop = started.result(60)

    async def _run(self, config, started):
        stop = asyncio.Event()
        with closing(resolve_store(None, config.settings)) as self.store:
            async with running(config, self.store) as proxy:
                self.running = proxy
                started.set_result((proxy.url, asyncio.get_running_loop(), stop))
                await stop.wait()

    def stop(self):
        """Once this returns, every figure has been recorded."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()


class ProxyProcess(Client):
    def __init__(self, upstream, *flags):
        command = [sys.executable, "-m", "cogc", "serve", "--upstream", upstream, "--port", "0", *flags]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.url = re.search(r"listening on (\S+),", self.process.stderr.readline())[1]

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stderr.close()
