"""Make a task file for `cogc tune` from 2WikiMultiHopQA: python benchmarks/tune_tasks.py 2WIKI.json > TASKS.jsonl

The defaults were not fitted on this data set. The questions are those with the shortest contexts, to save time on a
processor, among those that `contains` can judge.
"""

import json
import sys
from pathlib import Path

from eval_tasks import question_tasks

TASKS = 100

cases = [
    {
        "id": case["_id"],
        "question": case["question"],
        "answers": [case["answer"]],
        "documents": [
            {"id": f"d{number}", "title": title, "text": " ".join(sentences)}
            for number, (title, sentences) in enumerate(case["context"])
        ],
    }
    for case in json.loads(Path(sys.argv[1]).read_bytes())
]
for task in sorted(question_tasks(cases), key=lambda task: task["budget"])[:TASKS]:
    print(json.dumps(task))
