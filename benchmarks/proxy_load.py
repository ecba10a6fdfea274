"""The proxy's added latency and its memory under load, on loopback, beside the same requests sent directly.

    uv run python benchmarks/proxy_load.py [--requests 300] [--streams 200] [--tokens 50000]

Upstream is a mock in a process of its own. Every timed request adds a turn to its history, so none is a replay. Memory
and CPU time are read from /proc, and so need Linux.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import socket
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
from aiohttp import web
from serving import proxy_process

from cogc.text.tokens import bundled_tokenizer

PATH = "/v1/chat/completions"
EVENTS = [b'data: {"choices":[{"delta":{"content":"word %d "}}]}\n\n' % n for n in range(100)] + [b"data: [DONE]\n\n"]
EVENT_SECONDS = 0.02
# Each conversation is timed for this many turns, so that its history stays near the stated size.
TURNS = 25
STATES = ("queued", "started", "finished", "retried", "skipped")


def run_upstream(listener, streams):
    everyone = asyncio.Barrier(streams)

    async def answer(request):
        await request.read()
        if "stream" not in request.query:
            return web.json_response({"choices": [{"message": {"role": "assistant", "content": "ok"}}]})
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        # No stream goes on until all are open, so they are concurrent whatever the machine's speed.
        await everyone.wait()
        for event in EVENTS:
            await response.write(event)
            await asyncio.sleep(EVENT_SECONDS)
        return response

    app = web.Application(client_max_size=1 << 30)
    app.router.add_post(PATH, answer)
    web.run_app(app, sock=listener, backlog=1024, print=None)


def tool_turn(dice, lines):
    job = dice.randrange(10**6)
    call = {"id": f"call_{job}", "type": "function", "function": {"name": "jobs", "arguments": f'{{"from": {job}}}'}}
    log = (
        f"worker-{dice.randrange(9)} {dice.choice(STATES)} job {job + n} after {dice.randrange(900)} ms"
        for n in range(lines)
    )
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "\n".join(log)},
    ]


def history_of(tokens, seed):
    """An agent's run with results of about 450 tokens each."""
    dice, count = random.Random(seed), bundled_tokenizer().count
    history = [{"role": "system", "content": "You are an engineer."}, {"role": "user", "content": f"Fix queue {seed}."}]
    while tokens > 0:
        history += tool_turn(dice, 35)
        tokens -= count(history[-1]["content"]) + 20
    return history


def body_of(history):
    return json.dumps({"model": "mock", "messages": history}).encode()


async def post(session, url, body, query=""):
    """The milliseconds that a request took, and its reply."""
    started = time.perf_counter()
    async with session.post(url + PATH + query, data=body, raise_for_status=True) as response:
        reply = await response.read()
    if warning := response.headers.get("X-Cogc-Warning"):
        raise RuntimeError(warning)
    return 1000 * (time.perf_counter() - started), reply


async def latency(direct, proxied, options):
    times, first = {direct: [], proxied: []}, []
    async with aiohttp.ClientSession() as session:
        for number in range(options.requests):
            if number % TURNS == 0:
                history, dice = history_of(options.tokens, number), random.Random(-number - 1)
                first.append((await post(session, proxied, body_of(history)))[0])
            history += tool_turn(dice, 8)
            for url, taken in times.items():
                taken.append((await post(session, url, body_of(history)))[0])
    added = [ours - plain for plain, ours in zip(times[direct], times[proxied], strict=True)]
    for name, taken in (("direct", times[direct]), ("proxied", times[proxied]), ("added", added)):
        worst = statistics.quantiles(taken, n=100, method="inclusive")[98]
        print(f"  {name:<8} median {statistics.median(taken):6.1f} ms   99th percentile {worst:6.1f} ms")
    print(f"  a history never seen before, proxied: median {statistics.median(first):.0f} ms")


async def stream_all(name, url, bodies):
    started, timeout = time.perf_counter(), aiohttp.ClientTimeout(total=1800)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=timeout) as session:
        replies = await asyncio.gather(
            *(post(session, url, body, "?stream") for body in bodies), return_exceptions=True
        )
    errors = sum(isinstance(reply, Exception) or reply[1] != b"".join(EVENTS) for reply in replies)
    print(f"  {name:<8} {errors} errors, {time.perf_counter() - started:.1f} s")


async def stream_watched(url, bodies):
    """Also time the health check meanwhile, which shows how long the event loop is kept waiting."""
    streams, waits = asyncio.create_task(stream_all("proxied", url, bodies)), []
    async with aiohttp.ClientSession() as session:
        while not streams.done():
            started = time.perf_counter()
            async with session.get(f"{url}/healthz", raise_for_status=True):
                waits.append(1000 * (time.perf_counter() - started))
            await asyncio.sleep(0.1)
    await streams
    print(f"  /healthz meanwhile: median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms")


def usage_of(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))
    return f"  the proxy's peak memory: {peak:.0f} MB; its CPU time in all: {ticks / os.sysconf('SC_CLK_TCK'):.1f} s"


def measure(upstream, options):
    for name, budget in (("within the budget", 4 * options.tokens), ("folded to a third", options.tokens // 3)):
        print(f"{options.requests} turns on histories of {options.tokens:,} tokens, {name}:")
        with (
            tempfile.TemporaryDirectory() as home,
            proxy_process(upstream, home, "--budget", str(budget)) as (url, run),
        ):
            asyncio.run(latency(upstream, url, options))
            print(usage_of(run))
    print(f"{options.streams} concurrent streams, each a new history of {options.tokens:,} tokens, folded to a third:")
    bodies = [body_of(history_of(options.tokens, seed)) for seed in range(options.streams)]
    with tempfile.TemporaryDirectory() as home, proxy_process(upstream, home, "--budget", str(budget)) as (url, run):
        asyncio.run(stream_all("direct", upstream, bodies))
        asyncio.run(stream_watched(url, bodies))
        print(usage_of(run))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for flag, default in (("--requests", 300), ("--streams", 200), ("--tokens", 50_000)):
        parser.add_argument(flag, type=int, default=default)
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        upstream = multiprocessing.Process(target=run_upstream, args=(listener, options.streams), daemon=True)
        upstream.start()
        try:
            measure(f"http://127.0.0.1:{listener.getsockname()[1]}", options)
        finally:
            upstream.kill()


if __name__ == "__main__":
    main()
