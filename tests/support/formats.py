"""Invented tool output of each structured type, and checks on what is shown of it."""

import json
import re

from cogc.compiler.expand import expand_original
from cogc.compiler.plugins import Engine
from cogc.compiler.shrink import shrink_text
from cogc.text.tokens import bundled_tokenizer

ENGINE = Engine(bundled_tokenizer())
_LINE_GAP = re.compile(r"\[… (\d+)(?:-(\d+))?\]")
_JSON_GAP = re.compile(r"\[… (\d+) (?:item|key|record|character)s? (\S+)\]")
NAMES = ("alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "rowan", "willow")


def shrunk(text, budget, query="", **options):
    excerpt = shrink_text(text, budget, ENGINE, query=query, **options)
    assert ENGINE.tokenizer.count(excerpt.text) <= budget
    assert not excerpt.warnings
    return excerpt


def expanded(excerpt, handle):
    return expand_original(excerpt.original, handle, ENGINE)


def assert_lines_restore(text, excerpt):
    """Putting each gap's lines in place of its marker gives every line of the text that is not blank, exactly."""
    restored = []
    for line in excerpt.text.split("\n")[:-1]:
        if gap := _LINE_GAP.fullmatch(line):
            restored += expanded(excerpt, f"{excerpt.handle}:{gap[1]}-{gap[2] or gap[1]}").split("\n")
        elif not line.startswith("[cogc: "):
            restored.append(line)
    assert [line for line in restored if line.strip()] == [line for line in text.split("\n") if line.strip()]


def load(text):
    """JSON with its numbers as they were spelled."""
    return json.loads(text, parse_int=lambda n: ("number", n), parse_float=lambda n: ("number", n))


def restored_json(value, excerpt):
    """Parsed JSON with each gap's content in place of its marker. Checks each marker's count on the way."""

    def behind(gap, brackets):
        content = load(brackets[0] + expanded(excerpt, gap[2]) + brackets[1])
        assert len(expanded(excerpt, gap[2]) if brackets == '""' else content) == int(gap[1])
        return content

    if isinstance(value, str):
        return _JSON_GAP.sub(lambda gap: behind(gap, '""'), re.sub(r"\[cogc: .*\]$", "", value))
    if isinstance(value, list):
        items = []
        for item in value:
            if isinstance(item, str) and " item" in item and (gap := _JSON_GAP.fullmatch(item)):
                items += behind(gap, "[]")
            elif not (isinstance(item, str) and item.startswith("[cogc: ")):
                items.append(restored_json(item, excerpt))
        return items
    if isinstance(value, dict):
        members = {}
        for key, inner in value.items():
            if gap := _JSON_GAP.fullmatch(key):
                members |= behind(gap, "{}")
            elif key != "[cogc]":
                members[key] = restored_json(inner, excerpt)
        return members
    return value


def orders(count=300):
    rows = [
        {"id": 1000 + n, "buyer": NAMES[n % 12], "status": "shipped", "grams": 200 + n * 7 % 90, "tags": ["box"]}
        for n in range(count)
    ]
    rows[count // 3] |= {"status": "failed"}
    rows[count // 2] |= {"grams": 91000}
    return rows


def json_document(count=300):
    return json.dumps({"total": count, "orders": orders(count), "next": None}, indent=2)


def json_log(count=400):
    rows = [{"at": f"09:{n // 60:02}:{n % 60:02}", "level": "info", "msg": f"served page {n}"} for n in range(count)]
    rows[count // 4] |= {"level": "error", "msg": "disk quota reached"}
    rows[count // 2] |= {"msg": "leader changed"}
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(separator=",", count=300):
    rows = [("id", "buyer", "status", "grams"), *(tuple(row.values())[:4] for row in orders(count))]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def python_source(count=24):
    head = 'import glob\nPATTERN = "logs/*.txt"\n\n\nclass Ledger:\n    """Keeps entries."""\n\n'
    method = (
        "    @traced\n    def post_{0}(self, entry,\n            strict=False):\n        total = 0\n"
        "        for part in entry.parts:\n            total += part.amount * {1}\n"
        "        self.entries.append((entry, total))\n"
        "        self.audit('{0}', total, strict)\n        return total\n\n"
    )
    return head + "".join(method.format(f"{NAMES[n % 12]}{n}", n) for n in range(count))


def git_diff(files=6, hunks=4):
    parts = []
    for path in ("package-lock.json", *(f"src/{NAMES[n % 12]}{n}.py" for n in range(files))):
        parts.append(f"diff --git a/{path} b/{path}\nindex 1a2b3c4..5d6e7f8 100644\n--- a/{path}\n+++ b/{path}\n")
        for n in range(hunks):
            name = f"{path.rpartition('/')[2].partition('.')[0]}_limit{n}"
            parts.append(
                f"@@ -{n * 20 + 1},4 +{n * 20 + 1},4 @@\n before = 1\n--- {name} = 3\n+{name} = 30\n \n after\n"
            )
    return "".join(parts)


def grep_hits(count=300):
    return "".join(f"src/{NAMES[n * 12 // count]}.py:{n * 3 + 1}:    retry = {n}\n" for n in range(count))


def found_paths():
    paths = (f"./{a}\n" + "".join(f"./{a}/{b}\n./{a}/{b}/main.py\n./{a}/{b}/util.py\n" for b in NAMES) for a in NAMES)
    return "".join(paths)


def html_page(sections=12):
    menu = "".join(f'<li><a href="/{name}">Menu {name}</a></li>' for name in NAMES)
    body = "".join(
        f"<h2>Growing {name}</h2><p>The {name} likes damp soil &amp; shade. Plant it {n + 2} metres apart, and water "
        f'it weekly through its first summer. See <a href="https://example.org/{name}">the {name} guide</a>.</p>'
        f"<table><tr><th>Age</th><th>Height</th></tr><tr><td>5</td><td><p>{n + 1}.10 m</p></td></tr></table>"
        for n, name in enumerate(NAMES[:sections])
    )
    return (
        "<!DOCTYPE html><html><head><title>Trees</title><script>var a = '<p>tracker</p>';</script></head>"
        f"<body><nav><ul>{menu}</ul></nav><main><h1>Planting</h1>{body}</main>"
        "<footer>Small print</footer></body></html>"
    )
