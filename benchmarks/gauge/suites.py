"""One function a suite. Each yields a dict of figures per trial; the runner averages them."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from measure import (
    Json,
    cached_cost,
    exact_values,
    flat,
    in_view,
    message_text,
    message_tokens,
    paired,
    sentences,
    share_kept,
    tokens,
)
from preambles import tools  # noqa: F401
from recorded import resumes, runs, runs_cheap  # noqa: F401
from repositories import repositories  # noqa: F401

Trials = Iterator[dict[str, float]]

PATH = re.compile(r"(?<![\w/:.-])[\w.-]+(?:/[\w.-]+)+\.[a-z]{1,5}\b")
OPEN_ITEM = re.compile(r"^ *[-*] \[ \] (.+)", re.M)
CODE_FENCE = re.compile(r"^ *```.*?^ *```", re.S | re.M)


def sized(output: str, budget: int, source_tokens: int) -> dict[str, float]:
    return {"over_budget": tokens(output) > budget, "size": tokens(output) / source_tokens}


def qa(arm: Any, cases: list[Json]) -> Trials:
    """Questions whose whole evidence survives in a quarter of the documents' tokens."""
    for case in cases:
        sources = [{"id": d["id"], "text": f"{d['title']}\n{d['text']}".strip()} for d in case["documents"]]
        total = sum(tokens(s["text"]) for s in sources)
        budget = tokens(case["question"]) + total // 4
        output = arm.compile(sources, case["question"], budget)
        seen, texts = flat(output), {d["id"]: d["text"] for d in case["documents"]}
        answers = case["answers"] + case.get("bridges", [])
        kept = [_supported(s["text"], texts[s["document"]], answers, seen) for s in case["supporting"]]
        yield {"score": all(kept), **sized(output, budget, total)}


def _supported(gold: str | None, document: str, answers: list[str], seen: str) -> bool:
    """Without a gold sentence, one that holds an answer (of any hop) counts; failing that, any."""
    if gold:
        return share_kept(gold, seen) >= 0.9
    parts = [s for s in sentences(document) if len(s) >= 20]
    answering = [s for s in parts if any(a.lower() in s.lower() for a in answers)]
    return any(s in seen for s in answering or parts)


languages = qa


def dialogue(arm: Any, cases: list[Json], questions_each: int = 40, layout: str = "title") -> Trials:
    """Evidence turns that survive, at least half of each with its date and speaker, in 2,000 tokens of a long chat."""
    for case in cases:
        turns = {t["id"]: t["text"] for t in case["turns"]}
        head = "{speaker} ({time})" if layout == "inline" else "{time} {speaker}"
        titles = {t["id"]: head.format(**t) for t in case["turns"]}
        sources = [_turn_source(t, titles[t["id"]], layout) for t in case["turns"]]
        total = sum(tokens(s["text"]) for s in sources)
        answerable = [q for q in case["questions"] if q["answer"] is not None]
        for question in answerable[:: max(1, len(answerable) // questions_each)]:
            output = arm.compile(sources, question["question"], 2000)
            seen = flat(output)
            kept = [titles[t] in seen and share_kept(turns[t], seen) >= 0.5 for t in question["evidence"]]
            yield {"score": sum(kept) / len(kept), **sized(output, 2000, total)}


def _turn_source(turn: Json, title: str, layout: str) -> Json:
    if layout == "metadata":
        return {"id": turn["id"], "text": turn["text"], "metadata": {key: turn[key] for key in ("speaker", "time")}}
    return {"id": turn["id"], "text": title + (": " if layout == "inline" else "\n") + turn["text"]}


dialogue_inline = partial(dialogue, layout="inline")
dialogue_metadata = partial(dialogue, layout="metadata")


def logs(arm: Any, cases: list[Json]) -> Trials:
    """Labelled failure lines that survive in 1,000 tokens; for Loghub, event kinds in 4,000."""
    for case in cases:
        budget, query = (1000, "Why did the build fail?") if "gold" in case else (4000, "")
        output = arm.shrink(case["text"], query, budget)
        seen = flat(output)
        if "gold" in case:
            lines = {flat(line) for gold in case["gold"] for line in gold.splitlines()} - {""}
            score = sum(line in seen for line in lines) / len(lines)
        else:
            events = list(zip(case["text"].split("\n"), case["templates"], strict=True))
            score = len({kind for line, kind in events if flat(line) in seen}) / len(set(case["templates"]))
        yield {"score": score, **sized(output, budget, tokens(case["text"]))}


def trajectories(arm: Any, cases: list[Json]) -> Trials:
    """Replay a real agent run in its opening plus a quarter of the rest (at least 1,000 tokens).

    score: of the exact values that the agent's next call took from its history, the share still
    in view with their context, on steps where the history no longer fits.
    cost: against sending everything, both cached.
    """
    for case in cases:
        messages = case["messages"]
        start = next(i for i, m in enumerate(messages) if m["role"] == "user") + 1
        opening = "\n".join(map(message_text, messages[:start]))
        budget = message_tokens(messages[:start]) + max(1000, message_tokens(messages[start:]) // 4)
        fit = arm.conversation(case["id"], budget)
        sent: list[Json] = []
        raw: list[Json] = []
        cost = raw_cost = 0.0
        for step in (i for i in range(start, len(messages)) if messages[i]["role"] == "assistant"):
            history = messages[:step]
            fitted = fit(history)
            cost, raw_cost = cost + cached_cost(fitted, sent), raw_cost + cached_cost(history, raw)
            sent, raw = fitted, history
            if message_tokens(history) <= budget:
                continue
            seen, known = "\n".join(map(message_text, fitted)), "\n".join(map(message_text, history))
            yield {"over_budget": message_tokens(fitted) > budget, "broken": not _sound(fitted, history, start)}
            if needed := [v for v in exact_values(messages[step]) if v in known and v not in opening]:
                yield {"score": sum(in_view(v, known, seen) for v in needed) / len(needed)}
        yield {"cost": cost / raw_cost}


def _sound(fitted: list[Json], history: list[Json], start: int) -> bool:
    """Calls paired; the opening and the newest user message whole; the newest message still last."""
    seen = "\n".join(map(message_text, fitted))
    required = [m for m in history[:start] if m["role"] != "assistant"] + [m for m in history if m["role"] == "user"][
        -1:
    ]
    same_end = all(fitted[-1].get(key) == history[-1].get(key) for key in ("role", "tool_call_id"))
    return paired(fitted) and same_end and all(message_text(m).strip() in seen for m in required)


def rules(arm: Any, cases: list[Json], chats: list[Json]) -> Trials:
    """A rule said once, early in 200 turns of other talk, still stands in 4,096 tokens at the end."""
    for number, case in enumerate(c for c in cases if c["lasting"] and c["kind"] != "fact" and c["later_question"]):
        turns = chats[number % len(chats)]["turns"]
        pairs = [(a, b) for a, b in pairwise(turns) if (a["speaker"], b["speaker"]) == ("user", "assistant")]
        texts = [turn["text"] for pair in pairs[:100] for turn in pair]
        at = 2 * (3 + number % 20)
        texts[at:at] = [case["text"], "Understood."]
        chat = [
            {"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate([*texts, case["later_question"]])
        ]
        fit = arm.conversation(case["id"], 4096)
        for end in range(21, len(chat), 20):
            fit(chat[:end])
        fitted = fit(chat)
        seen = flat("\n".join(map(message_text, fitted)))
        quoted = [s for s in sentences(case["text"]) if re.search(r"(?<!\w)'[^' ]+'", s)]
        kept = any(s in seen for s in quoted) if quoted else share_kept(case["text"], seen) >= 0.9
        asked = case["later_question"].strip() in message_text(fitted[-1])
        yield {"score": kept and asked, "over_budget": message_tokens(fitted) > 4096}


def capture(arm: Any, cases: list[Json]) -> Trials:
    """score: lasting statements stored. junk: passing requests stored."""
    for case in cases:
        yield {"score" if case["lasting"] else "junk": arm.captures(case["id"], case["text"])}


def typed(arm: Any, cases: list[Json]) -> Trials:
    """The same on what people really typed to a coding agent."""
    yield from capture(arm, cases)


def recall(arm: Any, cases: list[Json]) -> Trials:
    """With every preference of the set stored, the one that a later question needs is in 500 tokens."""
    stated = [c for c in cases if c["lasting"]]
    ask = arm.memory([c["text"] for c in stated])
    for case in stated:
        output = ask(case["later_question"], 500)
        yield {"score": share_kept(case["text"], flat(output)) >= 0.9, "over_budget": tokens(output) > 500}


def reports(arm: Any, cases: list[Json]) -> Trials:
    """score: a report's file paths that reach the next stage. tasks: its open checklist items that do."""
    for case in cases:
        output = arm.handoff(case["text"], "verification" if case["stage"] == "test" else "implementation")
        yield {"size": tokens(output) / tokens(case["text"])}
        if paths := set(PATH.findall(CODE_FENCE.sub("", case["text"]))):
            yield {"score": sum(path in output for path in paths) / len(paths)}
        said = set(re.findall(r"\w+", re.sub(r"\\[nt]", " ", output)))
        if items := [set(re.findall(r"\w+", item)) for item in OPEN_ITEM.findall(CODE_FENCE.sub("", case["text"]))]:
            yield {"tasks": sum(len(words & said) >= 0.8 * len(words) for words in items) / len(items)}
