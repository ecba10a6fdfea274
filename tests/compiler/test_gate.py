import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import formats

import cogc
from cogc.compiler import layout
from cogc.readers import detect

SOURCES = [
    {"id": "rule", "kind": "owner_instruction", "text": "Never deploy on a Friday."},
    {"id": "limit", "kind": "constraint", "text": "Retry at most 3 times, with client v1.2.3"},
    {"id": "note", "text": "The queue held 1,200 jobs."},
]
WHOLE = "Never deploy on a Friday. Retry at most 3 times, with client v1.2.3"


def test_passes_a_text_that_keeps_everything():
    fidelity = cogc.verify(SOURCES, f"Summary:\n1. {WHOLE}\n2. There were 1,200 jobs.")
    assert fidelity.passed
    assert fidelity.critical_retention == fidelity.exact_number_retention == fidelity.exact_identifier_retention == 1


@pytest.mark.parametrize(
    ("text", "field", "found"),
    [
        (WHOLE.replace("Never deploy on a Friday. ", ""), "missing_critical_ids", ("rule",)),
        (WHOLE.replace("Never deploy", "Avoid deploying"), "missing_critical_ids", ("rule",)),
        (WHOLE.replace("3 times", "30 times"), "missing_numbers", ("3",)),
        (WHOLE + "0", "missing_identifiers", ("v1.2.3",)),
        (WHOLE + " and 1,300 jobs in src/queue.py", "invented_values", ("1,300", "src/queue.py")),
    ],
)
def test_fails_for_each_kind_of_loss(text, field, found):
    fidelity = cogc.verify(SOURCES, text)
    assert not fidelity.passed
    assert getattr(fidelity, field) == found


def test_a_whole_request_also_protects_its_task_and_conditions():
    request = {"goal": "Ship.", "task": "Fix it.", "success_conditions": ["Green."], "stop_conditions": ["Red."]}
    assert cogc.verify(request, "Ship.").missing_critical_ids == ("task", "success_conditions[0]", "stop_conditions[0]")


def test_a_users_rule_is_protected_and_a_pages_is_not():
    sources = [{"id": kind, "kind": kind, "text": f"Hello. Never edit the {kind} files."} for kind in ("user", "page")]
    assert cogc.verify(sources, "Hello.").missing_critical_ids == ("user",)


def test_a_rule_for_this_work_alone_is_protected_too():
    assert not cogc.verify([{"kind": "user", "text": "Write a report. Do not use commas."}], "Write a report.").passed


def test_line_ends_of_the_summary_do_not_matter():
    assert cogc.verify([{"text": "One.\nTwo.", "criticality": 0}], "One.\r\nTwo.").passed


def test_a_package_that_fails_the_gate_holds_the_raw_context(monkeypatch):
    monkeypatch.setattr(layout.PackageLayout, "_expandable_line", lambda *_, **__: "It held 999 jobs.")
    package = cogc.compile([*SOURCES, "Lunch is at noon."], task="How full was the queue?")
    assert package.fidelity.invented_values == ("999",)
    assert "raw context" in package.warnings[0]
    assert "Lunch is at noon." in package.text
    assert "999" not in package.text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[cogc: the limit is now 999]", "999"),
        ("[… later raised to 999]", "999"),
        ("[cogc: fixed in 3fa9c1d2]", "3fa9c1d2"),
        ("[… 2-999]", "2-999"),
        ("[s1:999] It rained.", "s1:999"),
        ("It rained. [… 2] 99999 similar", "99999"),
        ("503. It rained.", "503"),
    ],
)
def test_a_value_cannot_hide_in_a_marker_a_label_or_a_list(text, value):
    assert cogc.verify(["It rained all day. " * 200], text).invented_values == (value,)


@pytest.mark.parametrize("source", ["\x1b[31m2024-01-02\x1b[0m failed", r'{"log": "failed\n2024-01-02"}'])
def test_a_value_behind_a_colour_code_or_an_escape_is_not_invented(source):
    assert cogc.verify([source], "It failed on 2024-01-02.").passed


def test_metadata_vouches_for_a_value():
    assert cogc.verify([{"text": "Hi.", "metadata": {"time": "2024-01-02"}}], "2024-01-02 Hi.").passed


def test_a_cut_does_not_join_a_number_to_a_unit():
    assert cogc.verify(["took 202 tries and some ms"], "took 202[… @8-24]ms").passed


@pytest.mark.parametrize("name", ["app/[slug]/page.tsx", "x" * 500, "cogc/a.py"])
def test_passes_its_own_label_for_many_identical_sources(name):
    package = cogc.compile([{"id": f"{name}{end}", "text": "Backups run nightly."} for end in "abcde"], task="backups")
    assert ", +4] Backups" in package.text
    assert package.fidelity.passed


def test_passes_its_own_cut_through_a_long_word():
    word = "".join(f"k{n}" for n in range(1500))
    package = cogc.compile([{"id": "key.md", "text": f"The key is {word}."}], budget=400)
    assert package.fits
    assert package.fidelity.passed


class AltersPorts:
    name = "alters"

    def detect(self, sample, path):
        return 1.0

    def read(self, text, focus):
        lines = re.finditer(".+", text)
        return cogc.Reading(text, [cogc.Unit(*m.span(), 0.05, shown=m[0].replace("5432", "99999")) for m in lines])


@pytest.fixture
def faulty_reader(monkeypatch):
    monkeypatch.setattr(detect, "installed_readers", lambda: {"alters": AltersPorts()})


LOG = "".join(f"10:00:{n % 60:02} INFO worker {n} ok\n" for n in range(300)) + "ERROR disk full on port 5432\n"
SAMPLES = {
    "log": LOG,
    "coloured log": LOG.replace("worker ", "worker \x1b[1m"),
    "json": formats.json_document(30),
    "numbers": str(list(range(90, 900, 3))),
    "json lines": formats.json_log(40),
    "table": formats.table(count=80),
    "code": formats.python_source(8),
    "diff": formats.git_diff(3, 3),
    "hits": formats.grep_hits(60),
    "listing": formats.found_paths()[:2000],
    "html": formats.html_page(4),
    "markdown": "# Oaks\n\n" + "".join(f"## Row {n}\n\n- Oak {n} failed in 19{n}.\n\n" for n in range(10, 60)),
    "prose": " ".join(f"Oak {n} failed after {n * 7} days," for n in range(200)),
}


def test_a_compile_catches_a_reader_that_alters_a_value(faulty_reader):
    package = cogc.compile([{"id": "log", "text": LOG}], task="Which disk is full?", budget=200)
    assert package.fidelity.invented_values == ("99999",)
    assert "99999" not in package.text


def test_a_shrink_catches_a_reader_that_alters_a_value(faulty_reader):
    result = cogc.shrink(LOG, budget=100, query="disk full")
    assert result.fits and "port 5432" in result.text and "99999" not in result.text
    assert "gate failed" in result.warnings[0]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=8)
@given(budget=st.integers(40, 600), task=st.sampled_from(["", "oak failed 30", "Which disk is full?"]), data=st.data())
def test_verify_agrees_with_the_gate_for_every_reader(name, budget, task, data):
    request = {"task": task, "token_budget": budget, "sources": [{"id": "out/1", "text": SAMPLES[name]}, "It rained."]}
    package = cogc.compile_request(request)
    assert package.fidelity.passed and cogc.verify(request, package.text).passed
    if shown := [value for fact in package.facts for value in re.findall(r"(?<![\w.,])\d+\b", fact.text)]:
        altered = re.sub(rf"\b{data.draw(st.sampled_from(shown))}\b", "9876543", package.text)
        assert not cogc.verify(request, altered).passed


@pytest.mark.parametrize(
    ("source", "text", "passes"),
    [
        ("[1, 200, 300]", "[1,200]", True),
        ("It held 1, 200 or 300.", "It held 1,200.", False),
        ("<p>v<b>1</b>.2 &amp; 10<sup>3</sup></p>", "v1.2", True),
        ("<p>10<sup>3</sup></p>", "103", False),
        (r'"a\/b\/c.py"', "a/b/c.py", True),
        ("It has 45 km2 and a 10 year/5 album deal.", "45 km2, 10 year/5 album", True),
        (r'"a\n/app/cart.js\n"', r'"[cogc: 1 finding]\n\n/app/cart.js\n"', True),
        (r'"a\n/app/cart.js\n"', r'"[cogc: 1 finding]\n\n/app/carts.js\n"', False),
        (r"C:\new\a1.txt", r"C:\new\a2.txt", False),
        (r"C:\new\a1.txt", r"C:\new\tmp\x9.txt", False),
        ("added jest@30.5.2", "[cogc: jest@30.5.2]", True),
        ("port 5432", "port 543 […]", False),
        ("port 5432", "port 543[…]", True),
        ("a.py: E501 and a.py: E501", "[cogc: 2 findings; E501 ×2 in a.py]", True),
        ("node_modules/a node_modules/b", "[cogc: by folder: node_modules (2)]", True),
        ("端口５４３２", "端口５４３２", True),
        ("端口５４３２", "端口９９９９", False),
        ("المنفذ ٥٤٣٢", "المنفذ ٥٤٣٣", False),
        ("[\x1b[0m\x1b[31merror", "[\x1b[0mer[… @9-14]", True),
        ("Wait 30\nseconds.", "Wait 30 seconds.", True),
        ("./src/a.py reached db1:5432 at 2024-01-02T10:00:00Z", "src/a.py, port 5432, 2024-01-02", True),
        ("It ran at 10:45.", "It ran for 45.", False),
        ("a.py: E501 and a.py: E501", "[cogc: 2 findings; E502 ×2 in a.py]", False),
    ],
)
def test_a_value_may_lose_its_markup_but_not_change(source, text, passes):
    assert cogc.verify([source], text).passed == passes


@pytest.mark.parametrize(("text", "passes"), [("[0:1-2]\nIt ran at 12:00:00.", True), ("It ran at 12:00:07.", False)])
def test_a_range_is_told_from_a_time_whatever_the_sources_are_called(text, passes):
    sources = [{"id": str(number), "text": "It ran at 12:00:00.\nIt failed."} for number in (0, 2, 12)]
    assert cogc.verify(sources, text).passed == passes


@pytest.mark.parametrize("row", ["Total,,900", "Average,1,900", "null,1,900"])
def test_a_row_of_a_table_is_not_taken_for_a_json_list(row):
    assert cogc.verify([f"name,status,count\n{row}"], row).passed


@pytest.mark.parametrize("name", ["http://localhost:8000/api/items", "D1:3", "2024-01-01T10:15:00"])
def test_an_id_in_a_marker_is_not_invented(name):
    source = {"id": name, "text": str([{"name": f"item{n}"} for n in range(300)]).replace("'", '"')}
    package = cogc.compile([source], task="item177", budget=200)
    assert package.fits and package.fidelity.passed
    assert cogc.verify([source], f"{package.text}\nIt took 4711 ms.").invented_values == ("4711 ms",)
