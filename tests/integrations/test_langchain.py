import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from support import long_run
from support.long_run import BUDGET, PROMPTS, SYSTEM, read_log

import cogc
from cogc.integrations.langchain import CogcCompressor, CogcMiddleware


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


def agent_on(provider, budget=BUDGET):
    model = ChatOpenAI(model="mock", base_url=provider.url, api_key="none")
    return create_agent(model, [read_log], system_prompt=SYSTEM, middleware=[CogcMiddleware(budget=budget)])


def test_forty_steps_stay_within_the_budget(provider, count):
    provider.script(*long_run.script())
    agent, history = agent_on(provider), []
    for prompt in PROMPTS:
        history = agent.invoke({"messages": [*history, HumanMessage(prompt)]})["messages"]
    long_run.check(provider.requests, count)
    assert history[2].content == read_log(1)


def test_an_async_run_shortens_a_result_and_keeps_its_image(provider):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    call = AIMessage("", tool_calls=[{"id": "c1", "name": "read_log", "args": {"shard": 1}}])
    history = [HumanMessage(["Look.", image]), call, ToolMessage([read_log(1), image], tool_call_id="c1")]
    asyncio.run(agent_on(provider, 4000).ainvoke({"messages": history}))
    text, kept = provider.requests[0].body["messages"][-1]["content"]
    assert "[cogc: " in text["text"] and kept == image


def test_an_old_write_is_removed_with_economy(provider):
    history = [HumanMessage("Write the logs.")]
    for n in range(6):
        call = {"id": f"c{n}", "name": "write_file", "args": {"path": f"{n}.log", "content": read_log(n)}}
        history += [AIMessage("", tool_calls=[call]), ToolMessage("ok", tool_call_id=f"c{n}")]
    model = ChatOpenAI(model="mock", base_url=provider.url, api_key="none")
    create_agent(model, middleware=[CogcMiddleware(budget=10**6, economy=True)]).invoke({"messages": history})
    sent = provider.requests[0].body["messages"]
    assert [message["tool_calls"][0]["id"] for message in sent[1::2]] == ["c0", "c3", "c4", "c5"]
    assert "old call left out: write_file: 2.log" in sent[2]["content"]
    assert history[1].tool_calls[0]["args"]["content"] == read_log(0)


def test_a_request_that_cannot_fit_is_sent_and_logged(provider, caplog):
    agent_on(provider, 50).invoke({"messages": [HumanMessage("Hello.")]})
    assert "Hello." in provider.requests[0].text and "cannot shrink further" in caplog.text


def test_the_compressor_keeps_what_the_query_needs(store, count):
    filler = " ".join(f"Aisle {n} holds boxes of part P-{n}." for n in range(200))
    documents = [
        Document(f"{filler} Refunds take 14 days. {filler.replace('Aisle', 'Shelf')}", metadata={"page": 3}, id="a"),
        Document("Refunds abroad take as long as the bank needs.", metadata={"page": 9}),
    ]
    first, second = CogcCompressor(budget=150, store=store).compress_documents(documents, "How long do refunds take?")
    assert "Refunds take 14 days." in first.page_content and "[…]" in first.page_content
    assert (first.id, first.metadata["page"], second) == ("a", 3, documents[1])
    assert count(first.page_content) + count(second.page_content) <= 150
    assert cogc.expand(first.metadata["cogc_handle"], store=store) == documents[0].page_content
    assert documents[0].metadata == {"page": 3}
    assert CogcCompressor().compress_documents([], "anything") == []


@pytest.mark.parametrize("budget", [100, 200, 700])
def test_the_compressor_fits_documents_of_any_kind(budget, count):
    rows = (",\n" + " \t" * 20).join(f'{{"shard": {n}, "state": "{"slow" if n == 7 else "ok"}"}}' for n in range(200))
    table = "shard,state\n" + "".join(f"{n},ok\n" for n in range(300))
    code = "".join(f"def shard_{n}():\n    return {n}\n\n\n" for n in range(80))
    documents = [Document(text) for text in (read_log(7), f"[{rows}]", table, code, "")]
    kept = CogcCompressor(budget=budget).compress_documents(documents, "Which shard is slow?")
    assert 0 < sum(count(each.page_content) for each in kept) <= budget


def fitted_by_middleware(history, **options):
    sent = []
    request = ModelRequest(model=None, messages=history, tools=[])
    CogcMiddleware(**options).wrap_model_call(request, lambda each: sent.extend(each.messages))
    return sent


@pytest.mark.parametrize(
    "block",
    [
        {"type": "tool_use", "id": "c1", "name": "write_file", "input": {"content": read_log(1)}},
        {"type": "tool_call", "id": "c1", "name": "write_file", "args": {"content": read_log(1)}},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "write_file", "arguments": read_log(1)},
    ],
)
def test_a_call_that_also_stands_in_the_content_is_counted_once(block, count, caplog):
    call = AIMessage([block], tool_calls=[{"id": "c1", "name": "write_file", "args": {"content": read_log(1)}}])
    history = [HumanMessage("Write it."), call, ToolMessage("ok", tool_call_id="c1")]
    assert fitted_by_middleware(history, budget=count(read_log(1)) * 3 // 2) == history and not caplog.text


def test_claudes_thinking_in_standard_blocks_goes_at_a_checkpoint_and_the_calls_stay():
    history = [HumanMessage("Read the logs.")]
    for n in range(12):
        thought = {"type": "reasoning", "reasoning": "Next.", "extras": {"signature": f"signed-{n}"}}
        call = {"type": "tool_call", "id": f"c{n}", "name": "shell", "args": {"command": f"jobs {n}"}}
        history += [AIMessage([thought, call], tool_calls=[call]), ToolMessage(read_log(n), tool_call_id=f"c{n}")]
    sent = fitted_by_middleware(history, budget=2000, target="claude-opus-5-5")
    assert "signed-" not in str(sent) and sent[-2].content == [call] and sent[-2].tool_calls == [call]


def test_a_system_text_that_is_sent_whole_is_counted_whole(provider, caplog):
    model = ChatOpenAI(model="mock", base_url=provider.url, api_key="none")
    system = "\n\n".join(f"The shop handles case {n} with care." for n in range(900))
    middleware = CogcMiddleware(budget=3000, fit_preamble=True)
    create_agent(model, system_prompt=system, middleware=[middleware]).invoke({"messages": [HumanMessage("Hello.")]})
    assert provider.requests[0].body["messages"][0]["content"] == system
    assert "cannot shrink further" in caplog.text and "was shortened" not in caplog.text


def test_the_compressor_gives_a_remark_of_cogcs_its_own_line():
    table = "shard,state\n" + "".join(f"{n},{'slow' if n == 77 else 'ok'}\n" for n in range(300))
    (kept,) = CogcCompressor(budget=130).compress_documents([Document(table)], "Which shard is slow?")
    assert kept.page_content.splitlines()[:2] == ["[cogc: rows by state: ok (299), slow (1)]", "shard,state"]
