"""`Agent.send` checks on every request that what was sent before is unchanged."""

import json
import re

import pytest
from support.agent import FORMATS, Agent, log, text_of
from support.commands import cogc_says

import cogc
from cogc.store.conversations import tool_rooms


def start(store=None, format="chat", task="Find the slow job.", **options):
    return Agent(cogc.Conversation(budget=6000, store=store, **options), format).user(task)


def fetch(agent, tool="fetch_jobs", *, expansions=0):
    """Call a tool with a long result, and return the size in which that is sent."""
    sent = text_of(
        agent.call(tool, {"command": f"page {len(agent.history)}"}, log(len(agent.history), 300)).send().messages[-1]
    )
    for page in range(expansions):
        agent.call("expand", {"handle": re.findall(r"expand (\w+)", sent)[-1], "lines": f"{page + 1}"}, "a line")
    return len(sent)


@pytest.mark.parametrize("format", FORMATS)
def test_a_tool_gains_room_while_it_is_expanded_and_loses_it_after(format):
    agent = start(format=format)
    sizes = [fetch(agent, expansions=1) for _ in range(5)]
    assert sizes == sorted(sizes) and sizes[-1] > 2 * sizes[0]
    assert fetch(agent, "fetch_hosts") < 1.2 * sizes[0]
    assert [fetch(agent) for _ in range(22)][-1] < 1.2 * sizes[0]


def test_it_carries_to_the_tenants_other_conversations_only(any_store):
    agent = start(any_store)
    usual, *_ = [fetch(agent, expansions=1) for _ in range(4)]
    assert fetch(start(any_store, task="Find another.")) > 1.5 * usual
    assert fetch(start(any_store.scoped("other"))) == usual
    assert [(each.tool, each.results, each.expanded) for each in tool_rooms(any_store)] == [("fetch_jobs", 5, 3)]


def test_a_history_that_was_sent_goes_out_as_it_did(store):
    agent = start(store)
    fetch(agent)
    history, sent = list(agent.history), agent.sent[-1].messages
    for _ in range(3):
        fetch(agent, expansions=1)
    assert cogc.Conversation(budget=6000, store=store).fit(history).messages == sent


def test_pages_retries_and_previews_count_for_nothing(store):
    agent = start(store)
    fetch(agent, expansions=3)
    agent.send(), agent.send()
    preview = Agent().user("Another task.").call("fetch_jobs", {"command": "all"}, log(1, 300))
    agent.conversation.fit(preview.history, commit=False)
    assert [(each.results, each.expanded) for each in tool_rooms(store)] == [(1, 1)]


def test_a_fixed_size_stays_fixed(store):
    agent = start(store, max_result=400)
    sizes = [fetch(agent, expansions=1) for _ in range(3)]
    assert max(sizes) < 1.2 * min(sizes) and not tool_rooms(store)


def test_stats_shows_and_resets_it():
    agent = start()
    usual = fetch(agent, expansions=1)
    agent.send()
    assert re.search(r"fetch_jobs +1 +1 +140%", cogc_says("stats"))
    cogc_says("stats", "--reset-rooms")
    assert json.loads(cogc_says("stats", "--json"))["tools"] == []
    assert fetch(start(task="Find another.")) == usual
