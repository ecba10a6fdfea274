"""Make task files for `cogc eval` from a corpus folder: python benchmarks/eval_tasks.py CORPUS [FOLDER]

Cases are chosen by length and by their ids' hashes, never by how any arm does on them. A question is left out only if
`contains` cannot judge it: its answer is yes or no, is long, is part of the question, or is not in its context.

- confirmation.jsonl: the HotpotQA questions with the shortest contexts, for confirming a change. Do not tune on them.
- tuning.jsonl: other questions, from three data sets, to study failures on.
- chats.jsonl: the opening of long chats, more than a 4,096-token window holds, with questions about the first half.
"""

import gzip
import hashlib
import json
import sys
from pathlib import Path

from cogc.evaluation.acceptance import holds
from cogc.text.tokens import bundled_tokenizer

# HotpotQA's contexts are half as long as the others', and a small model on a CPU reads under 100 tokens a second.
CONFIRMATION = 100
TUNING = {"hotpotqa": 18, "nq20": 11, "musique": 11}
LONGEST_ANSWER_WORDS = 4
CHAT_TOKENS = 6500
CHAT_BUDGET = 1000
QUESTIONS_A_CHAT = 6
LONGEST_CHAT_ANSWER_WORDS = 3
ANSWERING = {"system": "Answer the question from the context, in a few words.", "max_tokens": 40}

count = bundled_tokenizer().count


def read(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def shuffled(tasks: list[dict]) -> list[dict]:
    return sorted(tasks, key=lambda task: hashlib.sha256(task["id"].encode()).digest())


def judgeable(answers: list[str], question: str, context: str, most_words: int) -> bool:
    if any(answer.lower() in ("yes", "no") or holds(question, answer) for answer in answers):
        return False
    return any(len(answer.split()) <= most_words and holds(context, answer) for answer in answers)


def question_tasks(cases: list[dict]) -> list[dict]:
    tasks = []
    for case in cases:
        sources = [{"id": each["id"], "text": f"{each['title']}\n{each['text']}".strip()} for each in case["documents"]]
        context, question = "\n".join(source["text"] for source in sources), case["question"]
        if judgeable(case["answers"], question, context, LONGEST_ANSWER_WORDS):
            task = {"id": case["id"], "task": question, "check": {"contains": case["answers"]}, **ANSWERING}
            tasks.append(task | {"budget": count(question) + count(context) // 4, "sources": sources})
    return shuffled(tasks)


def chat_tasks(case: dict) -> list[dict]:
    """The first speaker is the user, and the other the assistant."""
    user, messages, early, tokens = case["turns"][0]["speaker"], [], {}, 0
    for turn in case["turns"]:
        role, text = "user" if turn["speaker"] == user else "assistant", f"{turn['speaker']}: {turn['text']}"
        if tokens > CHAT_TOKENS and messages[-1]["role"] == "assistant":
            break
        if tokens < CHAT_TOKENS // 2:
            early[turn["id"]] = text
        messages.append({"role": role, "content": text})
        tokens += count(text)
    tasks = []
    for number, asked in enumerate(case["questions"]):
        if asked["answer"] is None or not asked["evidence"] or not early.keys() >= set(asked["evidence"]):
            continue
        answer, evidence = str(asked["answer"]).strip('".'), "\n".join(early[turn] for turn in asked["evidence"])
        if judgeable([answer], asked["question"], evidence, LONGEST_CHAT_ANSWER_WORDS):
            task = {"id": f"{case['id']}-{number}", "task": asked["question"], "check": {"contains": answer}}
            tasks.append(task | ANSWERING | {"budget": CHAT_BUDGET, "messages": messages})
    return shuffled(tasks)[:QUESTIONS_A_CHAT]


def main(corpus: Path, folder: Path = Path()) -> None:
    pools = {name: question_tasks(read(corpus / "qa" / f"{name}.jsonl.gz")) for name in TUNING}
    confirmation = sorted(pools["hotpotqa"], key=lambda task: task["budget"])[:CONFIRMATION]
    others = {name: [task for task in pool if task not in confirmation] for name, pool in pools.items()}
    files = {"confirmation": confirmation, "tuning": [task for name in TUNING for task in others[name][: TUNING[name]]]}
    files["chats"] = [task for case in read(corpus / "dialogue" / "locomo.jsonl.gz") for task in chat_tasks(case)]
    folder.mkdir(parents=True, exist_ok=True)
    for name, tasks in files.items():
        lines = [json.dumps(task, ensure_ascii=False) + "\n" for task in shuffled(tasks)]
        (folder / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
        print(f"{folder / name}.jsonl: {len(tasks)} tasks")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
