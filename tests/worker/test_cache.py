import asyncio
import time
from dataclasses import replace
from pathlib import Path

import pytest
from support.provider import Say

from cogc import Worker
from cogc.compiler.plugins import LEXICAL
from cogc.worker.cache import Cache

LONG = "list every open support ticket about slow checkout pages raised by large retail customers during peak season in"
MANY = " ".join(f"{a}{b}x" for a in "bcdfghjk" for b in "aeiouy")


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
        ("weather in paris", "What's the paris weather?", True),
        ("dog bites man", "man bites dog", False),
        ("does alice owe bob", "does bob owe alice", False),
        ("father of the friend", "friend of the father", False),
        ("convert usd in eur", "convert eur in usd", False),
        ("how to log in", "how to log out", False),
        ("users who log in", "users who log", False),
        ("servers that are up", "servers that are on", False),
        ("books by orwell", "books about orwell", False),
        ("gifts for ada", "gifts of ada", False),
        ("teams that hired", "teams that are hiring", False),
        ("price in €", "price in £", False),
        ("狗咬人 新闻", "人咬狗 新闻", False),
        (f"{MANY} ascending", f"{MANY} descending", False),
    ],
)
def test_only_a_call_that_means_the_same_matches(cache, first, second, matches):
    cache.keep("search", {"query": first}, "found")
    assert (cache.find("search", {"query": second}) is not None) == matches


class Credulous:
    name = "credulous"

    def rank(self, query, texts):
        return [1.0] * len(texts)


@pytest.mark.parametrize(
    ("second", "matches"),
    [("which dog nips man 7", True), ("which man bites dog 7", False), ("which dog bites man 8", False)],
)
def test_a_ranker_of_meaning_may_allow_other_words_but_no_other_order_or_value(cache, second, matches):
    cache = replace(cache, ranker=Credulous())
    cache.keep("search", {"query": "which dog bites man 7"}, "found")
    assert (cache.find("search", {"query": second}) is not None) == matches


def test_unnamed_workers_of_two_projects_share_no_results(provider, project, monkeypatch):
    def search(query: str):
        return Path.cwd().name

    for name in ("shop", "blog"):
        (project / name).mkdir()
        monkeypatch.chdir(project / name)
        provider.script(Say(calls=[("search", {"query": "refund time"})]))
        answer = asyncio.run(Worker(provider.model(), tools=[search], cache={"search": 60}).run("Go."))
        assert answer.steps[0].result == name


def test_other_arguments_the_owner_and_the_lifetime_all_count(cache, monkeypatch):
    call = {"query": "refund policy", "limit": 5}
    cache.keep("search", call, "found")
    assert cache.find("search", call).result == "found"
    assert cache.find("search", call | {"limit": 6}) is None
    assert replace(cache, scope="omar").find("search", call) is None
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
