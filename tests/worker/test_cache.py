import asyncio
import time
from dataclasses import replace

import pytest
from support.provider import Say

from cogc import Worker
from cogc.compiler.rank import LEXICAL
from cogc.worker.cache import Cache

LONG = "list every open support ticket about slow checkout pages raised by large retail customers during peak season in"


@pytest.fixture
def cache(store):
    return Cache(store, LEXICAL, "ada", {"search": 60})


@pytest.mark.parametrize(
    ("first", "second", "matches"),
    [
        ("refund policy for damaged items", "What is the damaged item refund policy?", True),
        ("status of order 1042", "order 1042 status", True),
        ("flights from oslo to rome", "Flight from oslo to rome?", True),
        ("status of order 1042", "status of order 1043", False),
        ("changes in v1.2.3", "changes in v1.2.4", False),
        ("convert 5 into 7", "convert 7 into 5", False),
        ("flights from oslo to rome", "flights from rome to oslo", False),
        ("tests that are passing", "tests that are not passing", False),
        ("who wrote the parser", "when wrote the parser", False),
        ("rows where size > limit", "rows where size < limit", False),
        ("books about C++", "books about C#", False),
        ("foods rich in vitamin A", "foods rich in vitamin D", False),
        ("weather in paris", "weather in london", False),
        ("refund policy", "refund policy for damaged items", False),
        (f"{LONG} france", f"{LONG} spain", False),
        ("reports/My File", "reports/my file", False),
        ("running", "runs", False),
    ],
)
def test_only_a_call_that_means_the_same_matches(cache, first, second, matches):
    cache.keep("search", {"query": first}, "found")
    assert (cache.find("search", {"query": second}) is not None) == matches


def test_other_arguments_the_owner_and_the_lifetime_all_count(cache, monkeypatch):
    call = {"query": "refund policy", "limit": 5}
    cache.keep("search", call, "found")
    assert cache.find("search", call).result == "found"
    assert cache.find("search", call | {"limit": 6}) is None
    assert replace(cache, whose="omar").find("search", call) is None
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert cache.find("search", call) is None
    cache.keep("search", {"query": "other"}, "new")
    assert cache.store.info().rows["worker_cache"] == 1


@pytest.mark.parametrize(("lifetimes", "second"), [({"search": 60}, "cached"), (None, "ran")])
def test_a_worker_caches_only_on_request_and_never_a_failure(provider, lifetimes, second):
    outcomes = iter([OSError("down"), "14 days", "14 days"])

    def search(query: str):
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    provider.script(Say(calls=[("search", {"query": q}) for q in ("refund time", "refund time", "time of a refund")]))
    answer = asyncio.run(Worker(provider.model(), tools=[search], cache=lifetimes).run("Go."))
    assert [step.outcome for step in answer.steps] == ["failed", "ran", second]
    assert ("result of a similar call" in provider.requests[-1].text) == (second == "cached")
