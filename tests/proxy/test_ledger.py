"""Upstream's usage figures, and the costs that come of them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support.agent import Agent
from support.provider import Raw, Say
from support.streams import events

from cogc.billing.bill import LedgerRow
from cogc.models.usage import Billed, UsageReader
from cogc.proxy.ledger import record

CACHED = {"cached_tokens": 70, "cache_write_tokens": 20}
ANTHROPIC = {"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20, "output_tokens": 5}
USAGES = {
    "chat": {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": CACHED},
    "responses": {"input_tokens": 100, "output_tokens": 5, "input_tokens_details": CACHED},
    "anthropic": ANTHROPIC,
}


def read(*pieces, is_stream=False):
    reader = UsageReader(is_stream=is_stream)
    for piece in pieces:
        reader.feed(piece)
    return reader.finish()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", USAGES)
def test_each_formats_figures_reach_stats_and_metrics(format, stream, serve, provider, stats):
    provider.script(Say("ok", usage=USAGES[format]), Raw(500))
    proxy = serve()
    for _ in range(2):
        proxy.send(Agent(format=format).user("Hello."), stream=stream)
    assert proxy.metric('upstream_tokens_total{kind="cache_read"}') == 70 and proxy.metric("requests_in_flight") >= 1
    assert proxy.metric(f'requests_total{{route="{format}",status="500"}}') == 1
    assert proxy.metric('fit_seconds_bucket{le="+Inf"}') == proxy.metric("fit_seconds_count") == 2
    figures, text = stats()
    assert (figures["requests"], figures["tokens_with"], figures["output_tokens"]) == (1, 100, 5)
    assert figures["cost_with"] == figures["cost_without"] == 10 + 7 + 25 and "no change" in text


@given(st.integers(1, 200), st.sampled_from([b"\n", b"\r\n"]))
def test_a_stream_may_be_cut_anywhere(size, line_end):
    reply = {"content": [{"type": "text", "text": '缓存 "usage"'}], "stop_reason": "end_turn", "usage": ANTHROPIC}
    data = b"".join(events("anthropic", reply)).replace(b"\n", line_end)
    pieces = (data[start : start + size] for start in range(0, len(data), size))
    assert read(*pieces, is_stream=True) == Billed(100, 70, 20, 0, 5)


def test_the_passes_of_a_compaction_are_summed():
    usage = ANTHROPIC | {"iterations": [{"input_tokens": 900, "output_tokens": 50}, ANTHROPIC]}
    assert read(json.dumps({"usage": usage}, indent=2).encode()) == Billed(1000, 70, 20, 0, 55)


@pytest.mark.parametrize(("declined_after", "billed"), [(0, 100), (7, 200)])
def test_a_fallbacks_prompt_counts_once_unless_the_first_model_had_begun_to_answer(declined_after, billed):
    tries = [ANTHROPIC | {"type": "message", "output_tokens": declined_after}, ANTHROPIC | {"type": "fallback_message"}]
    assert read(json.dumps({"usage": ANTHROPIC | {"iterations": tries}}).encode()).input == billed


@pytest.mark.parametrize(
    "usage", [b"7", b'{"prompt_tokens": "9", "prompt_tokens_details": 3}', b'{"iterations": [1]}', b"[" * 9999, b"\xff"]
)
def test_odd_figures_count_as_none(usage):
    assert read(b'{"usage": %s}' % usage) == Billed()


def test_usage_of_all_zeros_falls_back_to_the_local_count(serve, provider, stats):
    provider.script(Say("ok", usage=(0, 0)))
    response = serve().send(Agent().user("word " * 2000))
    figures, text = stats()
    assert figures["tokens_with"] == int(response.headers["X-Cogc-Tokens-After"]) and figures["truncated"] == 0
    assert "counted by cogc: 1" in text


def test_a_rewrite_that_breaks_the_cache_shows_as_a_loss(store, stats):
    record(store, LedgerRow("m", 100_000, 60_000, 100_000, 0, billed=Billed(60_000, 0, 60_000), checkpoint=True))
    figures, text = stats()
    assert (figures["cost_with"], figures["cost_without"], figures["requests_at_a_loss"]) == (75_000, 10_000, 1)
    assert "a saving of 40,000 (40%)" in text and "a loss of 65,000 (650%)" in text


@pytest.mark.parametrize(
    ("fields", "without", "with_cogc"),
    [
        pytest.param({"billed": Billed(5000, 4000, 1000)}, 800 + 2500, 400 + 1250, id="warm"),
        pytest.param({"billed": Billed(6000, 4800, 1200)}, 960 + 3000, 480 + 1500, id="upstream counts more"),
        pytest.param({"billed": Billed(5000, 0, 5000)}, 12_500, 6250, id="the cache expired"),
        pytest.param({"billed": Billed(5000, 5000)}, 1000, 500, id="a repeated request"),
        pytest.param({"billed": Billed(5000)}, 10_000, 5000, id="no cache"),
        pytest.param({"billed": Billed(5000, 4000, 1000, 1000)}, 800 + 4000, 400 + 2000, id="written for an hour"),
        pytest.param({"billed": Billed(5000), "extraction_tokens": 700}, 10_000, 5700, id="extraction"),
        pytest.param({"billed": Billed(5000), "retrieval": True}, 0, 5000, id="retrieval"),
        pytest.param({"billed": Billed(10_000, 8000, 2000), "shadow": True}, 800 + 2500, 400 + 1250, id="shadow"),
    ],
)
def test_both_sides_are_priced_under_the_same_cache(fields, without, with_cogc, store, stats):
    record(store, LedgerRow("m", 10_000, 5000, 8000, 4000, **fields))
    figures, _ = stats(mode="shadow" if "shadow" in fields else "live")
    assert (figures["cost_without"], figures["cost_with"]) == (without, with_cogc)


@pytest.mark.parametrize("format", USAGES)
def test_a_request_that_only_fetches_what_was_left_out_is_all_cost(format, serve, stats):
    serve().send(Agent(format=format).user("Go.").work(1).call("expand", {"handle": "ab12cd34"}, "The rest."))
    figures, text = stats()
    assert figures["cost_without"] == 0 < figures["cost_with"] and "a loss" in text


@pytest.mark.parametrize(("outgrows", "loss"), [(True, 0), (False, 10_000)])
def test_a_rewrite_in_place_of_the_clients_compaction_is_no_loss(outgrows, loss, store, stats):
    rewrite = LedgerRow("m", 25_000, 10_000, 25_000, 0, billed=Billed(10_000, 0, 10_000), checkpoint=True)
    record(store, replace(rewrite, conversation="c"))
    if outgrows:
        later = LedgerRow("m", 40_000, 25_000, 25_000, 10_000, billed=Billed(25_000, 10_000, 15_000), conversation="c")
        record(store, replace(later, beyond_window=True))
        record(store, replace(later, beyond_window=True, retrieval=True))
    figures, _ = stats()
    assert figures["cost_with"] - figures["cost_without"] == loss


@pytest.mark.parametrize(
    ("billed", "without", "with_cogc"),
    [
        pytest.param(Billed(5000), 8000, 4000, id="no figure for its cache"),
        pytest.param(Billed(5000, 4200), 1600, 800, id="cached in an earlier session"),
        pytest.param(Billed(5000, 200), 8800, 4800, id="its cache was lost"),
    ],
)
def test_a_local_servers_own_figure_says_what_it_read(billed, without, with_cogc, store, stats):
    record(store, LedgerRow("m", 10_000, 5000, 2000, 1000, billed=billed, local=True))
    figures, text = stats()
    assert (figures["read_without"], figures["read_with"]) == (without, with_cogc)
    assert f"read about {with_cogc:,} of 5,000 input tokens anew" in text and "[models]" not in text


def test_prices_are_settings(store, stats, monkeypatch):
    record(store, LedgerRow("m", billed=Billed(1000, 1000)))
    monkeypatch.setenv("COGC_PROXY_CACHE_READ_PRICE", "0.5")
    assert stats()[0]["cost_with"] == 500


@pytest.mark.parametrize(("pause", "without"), [(60, 10_000), (600, 125_000)])
def test_a_checkpoint_gives_up_the_cache_only_if_it_was_still_warm(pause, without, store, stats):
    row = LedgerRow("claude-opus-5", 100_000, 100_000, billed=Billed(100_000, 0, 100_000), conversation="c", at=1000)
    record(store, row)
    rewritten = {"tokens_after": 40_000, "cached_before": 100_000, "cached_after": 5000, "checkpoint": True}
    record(store, replace(row, **rewritten, billed=Billed(40_000, 0, 40_000), at=1000 + pause))
    figures, _ = stats()
    assert (figures["cost_without"], figures["cost_with"]) == (125_000 + without, 125_000 + 50_000)


@pytest.mark.parametrize(
    ("options", "window", "is_claimed"),
    [({}, 50_000, True), ({}, 4000, False), ({"compacts_at": lambda *_: 3000}, 50_000, False)],
)
def test_no_saving_is_claimed_on_a_history_that_the_client_could_not_have_sent(
    options, window, is_claimed, serve, provider, stats, project
):
    (project / "cogc.toml").write_text(f"[models.mock]\nwindow = {window}\ninput = 1\noutput = 1\n")
    provider.script(Say("ok", usage=(0, 0)))
    serve(budget=2000, **options).send(Agent().user("Go.").work(30, 15))
    figures, _ = stats()
    assert figures["tokens_without"] > 4000 > figures["tokens_with"] and figures["beyond_window"] == (not is_claimed)
    assert [figures[f"{unit}_without"] > figures[f"{unit}_with"] for unit in ("cost", "dollars")] == [is_claimed] * 2
