"""What the user can see: the proxy's page, `cogc stats` and `cogc state`."""

import base64
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser
from support.agent import Agent
from support.provider import Say

from cogc.billing.bill import LedgerRow
from cogc.cli import main
from cogc.models.usage import Billed
from cogc.proxy.ledger import record

ANN, BOB = "ann-0123456789abcdef", "bob-0123456789abcdef"


@pytest.fixture
def on_any_store(any_store, store_location, monkeypatch):
    monkeypatch.setenv("COGC_STORE", store_location)
    return any_store


def text_of(reply):
    assert reply.status == 200
    return LexborHTMLParser(reply.data.decode()).body.text(separator=" ")


def run(*arguments):
    return CliRunner().invoke(main, arguments).stdout


def test_the_page_shows_each_checkpoint_and_expansion_and_a_purge_removes_them(serve, provider, on_any_store):
    first, agent = serve(budget=2000), Agent().user("Fix the <script>alert(1)</script> parser.")
    for _ in range(8):
        first.send(agent.work(2, 15), model="claude-opus-5")
    checkpoint = re.search(r"\[cogc checkpoint.*?\[/cogc checkpoint[^\n]*", provider.requests[-1].text, re.S)[0]
    handle = re.findall(r"\b[0-9a-f]{8}\b", checkpoint)[-1]
    first.send(agent.call("expand", {"handle": handle}, "The rest."), model="claude-opus-5")
    first.stop()

    proxy = serve()
    reply = proxy.call("/cogc/")
    shown = text_of(reply)
    assert f"{len(provider.requests)} requests" in shown and "Fix the <script>" in run("stats")
    assert checkpoint in shown and "$" in shown and b"<script>" not in reply.data
    expanded = shown.partition("What the model expanded")[2]
    assert handle in expanded and "not in the store" not in expanded
    assert "the call" in shown.partition("What was cleared")[2]
    on_any_store.purge()
    assert "parser" not in text_of(proxy.call("/cogc/"))


def test_conversations_need_no_header_and_have_the_same_ids_everywhere(serve, stats, on_any_store):
    proxy = serve()
    for task, session in (("Fix the parser.", "a"), ("Fix the parser.", "b"), ("Write the docs.", "a")):
        agent = Agent().user("<environment_context>shop</environment_context>").user(task)
        for _ in range(2):
            proxy.send(agent, {"Session-Id": session})
            agent.work(1, 3)
    report, ids = stats()[1], run("state").split()
    assert re.findall(r"^  (\w{8}) +2 ", report, re.M) == ids and len(ids) == 3
    assert "Write the docs." in report and "Handoffs" not in report and "no known price" in report
    assert f"Conversation {ids[2]}" in text_of(serve().call(f"/cogc/?conversation={ids[2]}"))


def test_a_run_is_shown_with_its_subagents_and_refreshes_until_it_is_told_not_to(serve):
    first, session = serve(), {"X-Claude-Code-Session-Id": "one"}
    first.send(Agent().user("Write the docs."), {"X-Claude-Code-Session-Id": "other"})
    first.send(Agent().user("Fix the parser."), session)
    first.send(Agent().user("Survey the tests."), session | {"X-Claude-Code-Agent-Id": "a"})
    first.stop()
    proxy = serve()
    page = LexborHTMLParser(proxy.call("/cogc/").data.decode())
    runs, parts = ([[c.text() for c in row.css("td")] for row in each.css("tr")[1:]] for each in page.css("table")[:2])
    assert [(run[0], run[1], run[4]) for run in runs] == [("Fix the parser.", "1", "2"), ("Write the docs.", "0", "1")]
    assert [part[1] for part in parts] == ["main", "subagent"]
    assert runs[0][-1].endswith(" units") and page.css('meta[http-equiv="refresh"]')
    assert b'"refresh"' not in proxy.call("/cogc/" + page.css_first(".note a").attributes["href"]).data
    run("stats", "-o", "run.html")
    assert "subagent" in (saved := Path("run.html").read_text()) and "href" not in saved


def test_the_page_is_for_one_tenant_and_takes_its_token_as_a_password(serve, monkeypatch):
    monkeypatch.setenv("COGC_PROXY_TOKENS", f"ann:{ANN},bob:{BOB}")
    first = serve()
    first.send(Agent().user("Plan the merger."), {"X-Cogc-Token": ANN})
    first.stop()
    proxy = serve(allowed_origins=("https://app.example",))

    def login(token, **more):
        return proxy.call(
            "/cogc/", headers={"Authorization": "Basic " + base64.b64encode(f"x:{token}".encode()).decode()} | more
        )

    assert ["merger" in text_of(login(token)) for token in (ANN, BOB)] == [True, False]
    assert login("wrong").status == 401 and "Basic" in proxy.call("/cogc/").headers["WWW-Authenticate"]
    assert login(ANN, Origin="https://app.example").status == 403


def test_money_is_at_the_models_own_prices(store, stats):
    record(
        store,
        LedgerRow("claude-opus-5-5", 900_000, 500_000, 900_000, 500_000, billed=Billed(500_000, 500_000, output=5000)),
    )
    figures, text = stats()
    assert (figures["dollars_without"], figures["dollars_with"]) == pytest.approx((0.28, 0.20))
    assert "a saving of $0.08" in text


def test_a_running_proxy_keeps_its_own_totals(serve, provider, store):
    record(store, LedgerRow("earlier", billed=Billed(7000)))
    provider.default = Say("ok", usage=(100, 5))
    proxy = serve()
    for _ in range(2):
        proxy.send(Agent().user("Hello."))
    assert (proxy.running.totals().requests, proxy.running.totals().tokens_with) == (2, 200)


def test_an_empty_store_says_so():
    assert run("stats").startswith("Nothing is recorded yet.")
