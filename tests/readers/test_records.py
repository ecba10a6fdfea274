"""Output in layouts that no reader has a pattern for."""

import re

import pytest
from support.formats import NAMES, assert_lines_restore, shrunk

import cogc

ITEMS = [f"{a}-{b}" for a in NAMES for b in NAMES]
ODD = ITEMS[77]

# Each layout as what stands above it, and one record with its name N and its state S.
LAYOUTS = {
    "a word after each name": ("", "app/{N} {S}\n"),
    "a word before each name": ("Changes:\n", "\t{S}:   {N}.py\n"),
    "a checker's paths": ("", "data/{N}.bin: {S}\n"),
    "columns with no header": ("", "{N:16} 12 MB  {S}  eu\n"),
    "columns in a box": ("┌───┐\n│ name │ state │\n├───┤\n", "│ {N} │ {S} │\n"),
    "paragraphs": ("", "Name  : {N}\nKind  : disk\nState : {S}\n\n"),
    "fields with no blank line": ("", "Host: {N}\nZone: eu\nBackup: {S}\nSize: 3 GB\n"),
    "bare names over fields": ("", "{N}\nzone=eu\nstate={S}\n"),
    "numbered records": ("", "-[ RECORD {I} ]---\nname  | {N}\nzone  | eu\nstate | {S}\n"),
    "indented fields": ("", "unit {N}\n    zone: eu\n    state: {S}\n"),
    "a word amid free text": ("", "{N} {F}was {S} {F}\n"),
    "sentences": ("", "The backup of {N} was {S}.\n"),
    "semicolons with no header": ("", "{N};{S};{I}\n"),
    "bars with no header": ("", "{N}|{S}|{I}\n"),
    "a tree": (".\n", "├── {N} ({S})\n"),
    "a script without spaces": ("", "文件{N}已{S}了\n"),
    "pairs of lines": ("", "{N}\n    {S} upstream\n"),
    "rules between records": ("", "------\n{N}\nresult {S}\n"),
    "headings over fields": ("", "## {N}\nstate: {S}\nzone: eu\n\n"),
    "times over fields": ("", "[09:00:00] Job {N}\n  zone: eu\n  state: {S}\n"),
    "XML with no naming key": ('<?xml version="1.0"?>\n<all>\n', "<job>\n<host>{N}</host>\n<is>{S}</is>\n</job>\n"),
    "banners": ("", "\nTASK [{N}] *****\nok: [web]\n{S}: [db]\n"),
}


def free_text(number):
    return "".join(f"{name} " for name in NAMES[number % 7 :][: number % 5])


def output(layout, odd=(ODD,), word="deleted"):
    top, record = LAYOUTS[layout]
    fields = ({"N": n, "I": i, "S": word if n in odd else "kept", "F": free_text(i)} for i, n in enumerate(ITEMS))
    return top + "".join(map(record.format_map, fields))


@pytest.mark.parametrize("word", ["deleted", "FAILED"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_one_odd_record_is_shown_whole_with_its_name(layout, word):
    text = output(layout, word=word)
    excerpt = shrunk(text, 200)
    assert LAYOUTS[layout][1].format(N=ODD, I=77, S=word, F=free_text(77)).strip() in excerpt.text
    assert_lines_restore(text, excerpt)


@pytest.mark.parametrize("layout", ["a word after each name", "paragraphs"])
def test_each_of_several_odd_records_goes_before_the_ordinary(layout):
    odd = ITEMS[40::13]
    shown = shrunk(output(layout, odd), 400).text
    assert [name for name in odd if name not in shown] == []


@pytest.mark.parametrize("reader", ["log", "lines"])
@pytest.mark.parametrize("layout", ["paragraphs", "fields with no blank line", "numbered records", "indented fields"])
def test_other_readers_keep_a_line_with_its_name_too(layout, reader):
    shown = shrunk(output(layout), 200, "deleted", reader=reader).text
    assert re.findall(r"[a-z]+-[a-z]+", shown[: shown.index("deleted")])[-1] == ODD


@pytest.mark.parametrize(
    ("opening", "row", "closing"),
    [
        ("<html><table><tr><th>Job</th><th>State</th></tr>", "<tr><td>{}</td><td>{}</td></tr>", "</table>"),
        ("", '{{"text": "job {} was {} today"}}\n', ""),
    ],
)
def test_the_odd_record_is_shown_in_a_page_and_in_a_field_of_free_text(opening, row, closing):
    text = opening + "".join(row.format(name, "dropped" if name == ODD else "kept") for name in ITEMS) + closing
    assert re.search(f"{ODD}.*dropped", shrunk(text, 200).text)


def test_a_line_does_not_need_an_indented_one_that_opens_its_paragraph():
    text = "".join(f"    Suite {name}\n{'lost' if name == ODD else name}\n\n" for name in ITEMS[:3] * 60 + [ODD])
    assert "\nlost\n" in shrunk("start\n" * 300 + text + "end\n" * 300, 100, "lost", reader="lines").text


def test_a_query_finds_a_field_of_the_record_that_it_names():
    filler = "".join(f"Note{letter}: nothing much to say about it\n" for letter in "abcdefghijkl")
    text = "".join(f"Package: {n}\nNeeds: {ODD}\n{filler}Version: 1.{i}\n\n" for i, n in enumerate(ITEMS))
    assert "Version: 1.77\n" in shrunk(text, 150, f"version of {ODD}").text


def test_a_line_among_bare_paths_is_shown():
    text = "".join(f"deleting site/{name}\n" if name == ODD else f"site/{name}\n" for name in ITEMS)
    assert f"deleting site/{ODD}" in shrunk(text, 150).text


def test_a_rare_code_in_a_log_is_shown_and_no_count_claims_that_lines_are_the_same():
    text = "".join(f"09:00:{n % 60:02} INFO GET /items/{n} {404 if n == 200 else 200}\n" for n in range(400))
    shown = shrunk(text, 200).text
    assert "/items/200 404" in shown and "400 similar" in shown and "×" not in shown


def test_a_table_too_wide_for_the_budget_shows_rows_in_the_columns_asked_for():
    labels = ["name", *(f"{a}_{b}" for a in NAMES[:6] for b in NAMES), "salary"]
    rows = ([name, *(['"1,5"'] * 72), str(1000 + n)] for n, name in enumerate(ITEMS))
    text = "".join(",".join(row) + "\n" for row in (labels, *rows))
    header, *shown = shrunk(text, 250, f"salary of {ODD}").text.split("\n")
    assert header.startswith("name,") and header.endswith("salary")
    assert any(row.startswith(ODD) and row.endswith("1077") for row in shown)


@pytest.mark.parametrize(
    ("path", "opening", "row"),
    [
        ("t.md", "| Item | Deposit |\n|---|---|\n", "| {} | 40 |\n"),
        ("t.html", "<table><tr><th>Item</th><th>Deposit</th></tr>", "<tr><td>{}</td><td>40</td></tr>"),
        ("t.csv", "Item,Deposit\n", "{},40\n"),
    ],
)
def test_a_header_that_matches_is_not_shown_without_a_row(path, opening, row):
    source = {"id": path, "text": opening + "".join(map(row.format, ITEMS))}
    shown = cogc.compile([source], task="How large is the deposit?", budget=150).text
    assert "Deposit" in shown and ITEMS[0] in shown
