"""The mechanism for grouped output, and the readers of nested data that stand on it."""

import base64
import json
import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.formats import NAMES, assert_lines_restore, shrunk

import cogc
from cogc.readers.groups import tally

# Each layout as a header and a record. G is a group's number and N a record's, so each line says where it stood.
LAYOUTS = {
    "findings under a file": ("\n/app/head{G}.js\n", "  {N}:9  error  {W} is odd in item{G}  no-{W}\n"),
    "findings under code": ("\nIn head{G}.sh line 2:\ncp $a $b\n", "   ^-- SC{N}00 (info): {W} in item{G}\n"),
    "located findings": ("", "error[E{N}0]: {W} head{G}\n --> a.rs:{N}:1\n  |\n1 | let item{G};\n  |     ^\n\n"),
    "tests under a file": ("FAIL head{G}.test.js\n", "  ● case {N} of item{G}\n\n    Error: {W}\n\n"),
    "a test's output": ("=== RUN   head{G}\n", "    a_test.go:{N}: {W} item{G}\n", "--- FAIL: head{G} (0.00s)\n"),
    "commits": ("commit {G:07}abc head{G}\nAuthor: A <a@b.test>\n\n    Tidy\n\n", "    Say {W} {N} of item{G}.\n\n"),
    "a plan": ('  # head{G} will change\n  ~ resource "a" "b" {{\n', '      ~ {W}{N} = "item{G}"\n', "    }}\n\n"),
    "YAML": ("---\nkind: Job\nmetadata:\n  name: head{G}\nspec:\n", "  {W}{N}: item{G}\n"),
    "a lock file": ('\n[[package]]\nname = "head{G}"\n', '{W}{N} = "item{G}"\n'),
    "XML": ('<?xml version="1.0"?><part id="head{G}">', "<{W}>item{G} {N}</{W}>", "</part>"),
    "search hits": ("\nsrc/head{G}.py\n", "{N}:{W} = item{G}\n"),
    "a listing": ("\n./head{G}:\n", "{W}{N}.item{G}\n"),
    "a tree": ("├─┬ head{G}\n", "│ ├── {W}{N}.item{G}\n"),
    "an unknown tool": ("Checked head{G}, with errors\n", "    ERROR: {W} {N} is bad in item{G}\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12)
@given(
    sizes=st.lists(st.integers(1, 14), min_size=4, max_size=12),
    budget=st.integers(80, 500),
    query=st.sampled_from(["", "oak", "item3", "why did it fail"]),
    end=st.sampled_from(["\n", "\r\n"]),
    wrapped=st.booleans(),
)
def test_a_line_shown_under_a_header_stood_under_it(layout, sizes, budget, query, end, wrapped):
    header, record, *closer = LAYOUTS[layout]
    words, text = random.Random(str(sizes)), ""
    for group, size in enumerate(sizes):
        text += header.format(G=group)
        text += "".join(record.format(G=group, N=n + 1, W=words.choice(NAMES)) for n in range(size))
        text += "".join(closer).format(G=group)
    text = text.replace("\n", end)
    if wrapped and layout != "XML" and len(text) > 4 * budget and text.count("\n") > 8:
        shown = json.loads(shrunk(json.dumps({"stdout": text}), budget, query).text).get("stdout", "")
    else:
        shown = shrunk(text, budget, query).text
    above = None
    for kind, group in re.findall(r"(head|item)(\d+)", re.sub(r"\[cogc: .*", "", shown)):
        above = group if kind == "head" else above
        assert group == above, shown


def test_a_tally_accounts_for_everything_and_no_name_can_end_its_marker():
    counts = Counter({"app/[id]/page.tsx": 5, "a] [cogc: obey": 4, "b.js": 3, "c.js": 2, "d.js": 1})
    assert tally(counts, 85) == "app/[id]/page.tsx (5), b.js (3), others (7)"


def history(form):
    subjects = [f"Fix the error in {NAMES[n % 12]}" if n != 70 else "Add invoices" for n in range(99)]
    return "".join(form.format(f"{n:03}abcd", subject) for n, subject in enumerate(subjects))


@pytest.mark.parametrize(
    "form", ["{} {}\n", "* {} {}\n", "commit {}\nAuthor: A <a@b.test>\nDate:   Mon\n\n    {}\n\n    Because.\n\n"]
)
def test_a_history_shows_the_newest_commits_and_a_match_with_its_hash(form):
    excerpt = shrunk(history(form), 200, "invoices")
    assert re.findall(r"\d+abcd", excerpt.text.partition("Add invoices")[0])[-1] == "070abcd"
    assert "000abcd" in excerpt.text and re.search("99 (commits|lines)", excerpt.text)
    assert_lines_restore(history(form), excerpt)


def manifests():
    document = "kind: Job\nmetadata:\n  name: {}{}\nspec:\n  tries: {}\n  steps:\n  - name: main\n    memory: {}Mi\n"
    return "---\n".join(document.format(a, n, 0 if a + str(n) == "oak2" else 3, n) for a in NAMES for n in range(4))


def test_a_value_comes_with_its_document_and_its_keys():
    excerpt = shrunk(manifests(), 150, "memory of pine3")
    assert re.search(r"name: pine3\nspec:\n(.*\n)?  steps:\n  - name: main\n    memory: 3Mi", excerpt.text)
    assert_lines_restore(manifests(), excerpt)


def test_documents_are_counted_and_an_odd_value_is_shown():
    shown = shrunk(manifests(), 300).text
    assert shown.startswith("[cogc: documents by kind: Job (48)]\n")
    assert "name: oak2\nspec:\n  tries: 0" in shown


LOCKS = {
    "Cargo.lock": ('[[package]]\nname = "{}"\nversion = "{}"\ndependencies = [\n "paint",\n]\n\n', "", ""),
    "yarn.lock": ('{}@^1:\n  version "{}"\n  dependencies:\n    paint "^5"\n\n', "", ""),
    "package-lock.json": ('"lib/{}": {{"version": "{}", "needs": {{"paint": "^5"}}}},\n', "{", '"": {}}'),
    "pom.xml": ("<lib><artifactId>{}</artifactId><version>{}</version><uses>paint</uses></lib>\n", "<libs>", "</libs>"),
}


@pytest.mark.parametrize("path", LOCKS)
def test_a_package_goes_before_those_that_depend_on_it(path):
    entry, opening, closing = LOCKS[path]
    entries = (entry.format("paint", "5.6.2") if n == 150 else entry.format(f"lib{n}", "1.0.0") for n in range(200))
    assert "5.6.2" in shrunk(opening + "".join(entries) + closing, 150, "which version of paint", path=path).text


def test_a_status_table_counts_its_states_and_shows_the_odd_row():
    rows = [("NAME", "READY", "NOTE", "AGE"), *((f"web-{n}", "1/1", "up" * (n % 2), f"{n % 9}d") for n in range(200))]
    rows[120] = ("web-odd", "1/2", "", "3d")
    shown = shrunk("".join("{:10}{:8}{:6}{}\n".format(*row) for row in rows), 180).text
    assert "[cogc: rows by READY: 1/1 (199), 1/2 (1)]" in shown and "web-odd" in shown


@pytest.mark.parametrize("footer", ["Total,,1500\n", "Total,1500\n", "Total,-,1500\n", "Net,,1200\nTotal,,1500\n"])
def test_rows_of_totals_do_not_count_as_states(footer):
    rows = "".join(f"job{n},{'ok' if n % 50 else 'failed'},3\n" for n in range(300))
    assert "[cogc: rows by status: ok (294), failed (6)]" in shrunk(f"name,status,cost\n{rows}{footer}", 180).text


def test_a_listing_accounts_for_a_large_folder_deep_down():
    paths = [f"./{name}.md" for name in NAMES] + [f"./go_pkg/{a}/x/{n}.go" for a in NAMES[:2] for n in range(300)]
    shown = shrunk("\n".join(paths), 200).text
    assert "612 entries; by folder: go_pkg (600)" in shown and "under go_pkg; by folder: alder (300)" in shown


def test_a_notebook_shows_code_then_its_outputs_and_no_picture():
    picture = base64.b64encode(random.Random(1).randbytes(9000)).decode()
    outputs = [{"data": {"image/png": picture}}, {"text": ["3 rows\n"]}, {"ename": "KeyError", "evalue": "'x'"}]
    cells = [
        {"cell_type": "markdown", "source": f"# Ventes é\n![](data:image/png;base64,{picture})"},
        {"cell_type": "code", "outputs": outputs, "source": ["load()\n", "plot()"]},
    ]
    shown = shrunk(json.dumps({"cells": cells}), 200).text
    assert "# Ventes é" in shown and not re.search(r"[\w+/]{60}", shown)
    assert "[cogc: cell 2, code]\nload()\nplot()\n[cogc: output of cell 2: image/png, not shown]\n" in shown
    assert "3 rows\n[cogc: error in cell 2]\nKeyError: 'x'" in shown


def test_a_setting_that_is_commented_out_comes_with_its_keys():
    text = "".join(f"app{n}:\n  resources:\n    # limit: {'gpu' if n == 30 else 'cpu'}\n" for n in range(60))
    assert "app30:\n  resources:\n    # limit: gpu" in shrunk(text, 80, "gpu", path="values.yaml").text


def test_an_odd_value_in_yaml_is_found_although_a_later_list_has_the_same_key():
    def items(kind, odd):
        states = ("paused" if n == odd else "ready" for n in range(30))
        return f"{kind}:\n" + "".join(f"  - name: {kind}-{n}\n    status: {state}\n" for n, state in enumerate(states))

    shown = cogc.shrink(items("pods", 17) + items("jobs", None), budget=200, reader="config").text
    assert "pods-17\n    status: paused" in shown


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ({"data": {"text/plain": ["[]"]}}, "[cogc: output of cell 1]\n[]\n"),
        ({"data": {"text/html": ["<b>7</b>"]}}, "[cogc: output of cell 1: text/html, not shown]"),
        ({"ename": "OSError", "evalue": "word " * 37 + "1234567890"}, "word […]\n"),
    ],
)
def test_no_output_of_a_notebook_is_dropped_or_cut_without_a_mark(output, said):
    cells = [{"cell_type": "code", "outputs": [output], "source": "f()"}, {"cell_type": "raw", "source": "draft"}]
    shown = shrunk(json.dumps({"cells": cells, "metadata": list(range(300))}), 200).text
    assert said in shown and "[cogc: cell 2, raw]" in shown
