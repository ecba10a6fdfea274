"""Diagnostics, test results and previews of changes."""

import json
import re
from itertools import product

import pytest
from support.formats import NAMES, assert_lines_restore, expanded, shrunk
from support.grouped import FAILED, FINDINGS, RUNNERS, SUMMARY, findings, results

import cogc

SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "coloured": lambda text: re.sub(r"(?i)error|warning|FAIL", "\x1b[31m\\g<0>\x1b[0m", text),
    "from CI": lambda text: re.sub(r"(?m)^(?=[\s\S])", "2031-03-04T09:00:00.1234567Z ", text),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("tool", FINDINGS)
def test_findings_are_counted_and_the_rare_one_is_located(tool, saved):
    shown = shrunk(SAVED[saved](findings(tool)), 400).text
    assert re.match(r"\[cogc: 101 findings in 4 files; by rule: (-W)?unused \(100\), (-W)?shadow \(1\)\]\n", shown)
    assert re.search(r"\[cogc: by file: [^,]*search\.\w+ \(26\), ", shown)
    assert "this hides an outer name" in shown
    assert re.findall(r"(\w+)\.(?:c|java|py|go|rs|js)\b", shown[: shown.index("777")])[-1] == "search"


@pytest.mark.parametrize("tool", FINDINGS)
def test_the_gaps_between_findings_are_exact(tool):
    assert_lines_restore(findings(tool), shrunk(findings(tool), 300))


def test_findings_that_name_no_rule_are_counted_by_their_message():
    text = "".join(f"./{name}.go:{n}:2: undefined: {name}\n" for name in NAMES for n in range(1, 6))
    shown = shrunk(text + "./main.go:4:1: missing return\n", 200).text
    assert "undefined: alder\n[cogc: 59 more like the last finding]" in shown
    assert "missing return" in shown


def test_a_new_message_of_a_common_rule_goes_before_its_repeats():
    text = "".join(f"a.ts({n},1): error TS2322: A number is not a string.\n" for n in range(1, 60))
    assert "is not a date" in shrunk(text + "b.ts(1,1): error TS2322: A list is not a date.\n", 150).text


def test_a_finding_comes_with_a_location_that_is_labelled_below_it():
    form = ">> Issue: [{}:x] {}\n   Severity: {}\n   More Info: a page\n   Location: ./{}.py:5:4\n5\tf()\n\n{}\n"
    text = "".join(form.format("B101", "An assert.", "Low", name, "-" * 50) for name in NAMES)
    shown = shrunk(text + form.format("B602", "A shell.", "High", "run", "-" * 50), 250).text
    assert "by rule: B101 (12), B602 (1)]" in shown
    assert re.search(r"A shell\.\n   Severity: High\n.*\n   Location: \./run\.py:5:4", shown)


def test_a_wrapped_message_is_shown_whole():
    form = "L:   {} | P:   1 | {} | Expected a space\n                       | before {}.\n"
    text = "".join(
        f"== [{name}.sql] FAIL\n" + form.format(1, "LT01", name) + form.format(2, "LT01", 2) for name in NAMES
    )
    shown = shrunk(text + form.format(3, " PRS", "the end"), 200).text
    assert "by rule: LT01 (24), PRS (1)]" in shown and "before the end." in shown
    assert shown.count("Expected a space") == shown.count("| before ")


def test_failures_that_are_listed_first_are_shown_with_their_own_output():
    text = "".join(f"  ✘ [fail]: shop › {name} Error thrown\n" for name in FAILED) + "  ─\n"
    text += "".join(f"\n  shop › {name}\n\n  {error}\n" for name, error in FAILED.items())
    shown = shrunk(f"{text}\n  ─\n\n  22 tests failed\n", 400).text
    assert "shop › test_sku\n\n  KeyError: no such sku" in shown and "19 more tests failed" in shown


def test_tests_of_one_name_are_told_apart_by_their_place():
    text = "".join(f"\n#   Failed test 'total'\n#   at t/{name}.t line 4.\n#          got: '7'\n" for name in NAMES)
    shown = shrunk(text, 220).text
    assert [name for name in NAMES if f"t/{name}.t" not in shown] == []


def test_a_finding_that_is_printed_twice_counts_once():
    assert "101 distinct findings" in shrunk(findings("maven") * 2, 200).text


def test_a_crash_among_findings_is_shown():
    text = findings("mypy") + "MemoryError: the cache is too large\n" + findings("gcc")
    assert "MemoryError: the cache is too large" in shrunk(text, 250).text


def test_findings_are_found_after_a_long_preamble():
    text = "".join(f"Downloading library number {n} of the build\n" for n in range(120)) + findings("gcc")
    assert "101 findings" in shrunk(text, 300).text


def test_search_hits_are_not_called_findings():
    text = "".join(f"src/{name}.c:{n}: * see error {n}\n" for name in NAMES for n in range(9))
    assert "finding" not in shrunk(text, 150).text


@pytest.mark.parametrize(("runner", "saved"), [*product(RUNNERS, ["plain"]), *product(["go", "jest"], [*SAVED][1:])])
def test_every_failed_test_is_named_and_each_distinct_failure_is_shown(runner, saved, count):
    budget = 1100 if saved == "from CI" else min(620, count(results(runner)) - 20)
    shown = shrunk(SAVED[saved](results(runner)), budget, "Why did it fail?").text
    wanted = [*FAILED, "10 is not 11", "no such sku", "the tax table is empty", SUMMARY]
    assert [each for each in wanted if each not in shown] == []
    assert "[cogc: 19 more tests failed with a like message:]" in shown
    assert "×" not in shown and "fine_" not in shown


def test_a_summary_that_repeats_the_failures_adds_none():
    echo = "".join(f"FAILED test_shop.py::{name} - {error}\n" for name, error in FAILED.items())
    text = results("pytest").replace("==== 22", f"==== short test summary info ====\n{echo}==== 22")
    assert "19 more tests" in shrunk(text, 500).text


def test_failures_too_many_to_show_are_still_named():
    text = "".join(RUNNERS["pytest"][1].format(f"test_{a}_{b}", f"KeyError: {a} {b}") for a in NAMES for b in NAMES[:3])
    shown = shrunk(text, 600).text
    assert [a for a in NAMES for b in NAMES[:3] if f"test_{a}_{b}" not in shown] == []


def test_a_passed_test_is_shown_when_asked_for():
    assert "--- PASS: fine_test_sku" in shrunk(results("go"), 500, "fine_test_sku").text


@pytest.mark.parametrize("layout", ["", "\n  "])
def test_a_junit_report_is_counted_from_its_cases(layout):
    cases = [f'<testcase name="{name}"><failure message="{said}"/></testcase>' for name, said in FAILED.items()]
    cases += [f'<testcase name="fine_{name}"/>' for name in NAMES] + ['<testcase name="later"><skipped/></testcase>']
    shown = shrunk(f"<testsuite>{layout}{layout.join(cases)}</testsuite>", 400).text
    assert shown.startswith("[cogc: 35 tests: 22 failed, 12 passed, 1 skipped]\n")
    assert [each for each in (*FAILED, "no such sku") if each not in shown] == []


def test_what_a_plan_destroys_comes_first_with_the_reason():
    change = '  # queue.{0} will be updated in-place\n  ~ resource "queue" "{0}" {{\n      ~ size = 1 -> 2\n    }}\n\n'
    text = "".join(change.format(f"{name}{n}") for name in NAMES for n in range(5))
    text += '  # disk.data must be replaced\n-/+ resource "disk" "data" {\n      ~ boot {\n'
    text += '          ~ zone = "a" -> "b" # forces replacement\n        }\n    }\n\n'
    text += change.format("last") + "Plan: 1 to add, 61 to change, 1 to destroy.\n"
    shown = shrunk(text, 170).text
    assert "62 changes, of which 1 would destroy or replace" in shown
    assert re.search(r"disk.data must be replaced\n.*\n +~ boot \{\n.*forces replacement", shown)
    assert "Plan: 1 to add" in shown


def test_output_in_a_json_string_is_read_as_it_would_be_alone():
    output = "déjà 👩‍👩‍👧\n" + findings("eslint")
    excerpt = shrunk(json.dumps({"exit_code": 1, "stdout": output}), 400)
    shown = json.loads(excerpt.text)
    assert shown["exit_code"] == 1 and "101 findings" in shown["stdout"]
    assert re.findall(r"\w+(?=\.js\n)", shown["stdout"].partition("777")[0])[-1] == "search"
    parts = re.sub(r"(?m)^\[cogc: .*\n", "", shown["stdout"])
    whole = re.sub(r"\[… \d+ characters (\S+)\]", lambda gap: json.loads(f'"{expanded(excerpt, gap[1])}"'), parts)
    assert whole == output


@pytest.mark.parametrize("text", [findings("eslint"), results("go")], ids=["findings", "results"])
def test_totals_pass_the_gate_in_a_compile(text):
    package = cogc.compile([{"id": "run", "text": text}], task="Fix what fails", budget=500)
    assert package.fits and package.fidelity.passed
    assert re.search(r"\[cogc: (101 findings|19 more tests)", package.text)


def test_a_linter_that_marks_findings_with_a_cross_has_no_failed_tests():
    finding = "src/{}.ts:9:2 lint/style/useConst ━━━━━━\n\n  × This is never changed.\n\n  > 9 │ let a = 1;\n\n"
    shown = shrunk("".join(map(finding.format, NAMES)), 200).text
    assert "by rule: lint/style/useConst (12)" in shown and "× This is never changed." in shown
    assert "test" not in shown


@pytest.mark.parametrize(
    ("usual", "destructive"),
    [
        (" ~  aws:lambda:Function {} update [diff: ~code]\n", " +- aws:rds:Instance orders replace\n"),
        ("[~] AWS::Lambda::Function {}\n └─ [~] Runtime\n", "[-] AWS::RDS::DBInstance orders destroy\n"),
    ],
    ids=["pulumi", "cdk"],
)
def test_other_previews_are_read_by_their_signs(usual, destructive):
    changes = [usual.format(f"{name}{n}") for name in NAMES for n in range(5)]
    shown = shrunk("".join([*changes[:40], destructive, *changes[40:]]), 150).text
    assert "61 changes, of which 1 would" in shown and destructive in shown


def test_the_output_of_passed_tests_makes_no_failures():
    passes = "".join(f"____ fine_{name} ____\n---- Captured stdout call ----\nhello\n" for name in NAMES)
    text = results("pytest").replace("==== 22", f"==== PASSES ====\n{passes}==== 22")
    shown = shrunk(text, 500).text
    assert "19 more tests" in shown and "fine_" not in "".join(re.findall(r"\[cogc: .*", shown))


def test_an_error_in_set_up_is_not_counted_again_from_the_summary():
    text = "".join(
        f"____ ERROR at setup of test_{name} ____\n" + "  step\n" * 9 + "E   OSError: down\n" for name in NAMES
    )
    text += "==== short test summary info ====\n" + "".join(
        f"ERROR a.py::test_{name} - OSError: down\n" for name in NAMES
    )
    shown = shrunk(text, 300).text
    assert [shown.count(f"test_{name}") for name in NAMES] == [1] * len(NAMES)


def test_what_a_test_printed_is_not_taken_for_its_error():
    printed = "---- Captured stdout call ----\n> lint\n" + "E  line too long\n" * 6
    text = "".join(RUNNERS["pytest"][1].format(name, error) + printed for name, error in FAILED.items())
    shown = shrunk(text, 400).text
    assert "no such sku" in shown and "the tax table is empty" in shown


@pytest.mark.parametrize(
    "failure",
    [
        "FAIL src/{}.test.js\n  ● renders\n\n    thrown: Exceeded timeout of 5000 ms for a test.\n\n",
        "=" * 70 + "\nFAIL: test_sum (shop.T) (w={})\n" + "-" * 70 + "\nAssertionError: 1 != 2\n\n",
    ],
    ids=["in several files", "subtests"],
)
def test_failures_with_one_name_and_one_output_are_all_counted(failure):
    text = "".join(map(failure.format, NAMES))
    assert "11 more tests failed" in shrunk(text * 2, 280).text


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ('<testcase name="off" status="notrun"/></testsuite>', "61 tests: 60 passed, 1 skipped]"),
        ('<error message="the hook crashed"/></testsuite>', "60 passed; 1 error outside any test]"),
        ('<error message="the hook crashed"/></testsuite>', "the hook crashed"),
        ("<testcase na", "60 passed; the report breaks off"),
    ],
)
def test_a_junit_report_is_not_said_to_have_simply_passed(ending, said):
    text = "<testsuite>\n" + "".join(f'<testcase name="test_{n}"/>\n' for n in range(60)) + ending
    assert said in shrunk(text, 150).text


@pytest.mark.parametrize("item", ["- arn:aws:iam::12:role/{}", "- 10:15:30 deleted {}", "  - {}:/var/lib:ro"])
def test_a_list_is_not_a_plan(item):
    text = "".join(f"{item.format(name)}\n" for name in NAMES[:4]) + "".join(f"Step {n} is done\n" for n in range(90))
    assert "destroy" not in shrunk(text, 300).text


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ('  # disk.a has been deleted\n  - resource "disk" "a" {\n    }\n', "60 changes, of which 0 would"),
        ('  # disk.a will be read during apply\n <= data "disk" "a" {\n    }\n', "60 changes, of which 0 would"),
        ('  # disk.a has changed\n  ~ resource "disk" "a" {\n    }\n', "1 more already happened outside"),
        ("[-] AWS::S3::Bucket logs destroy\n[~] AWS::RDS::DBInstance orders may be replaced\n", "2 would or may"),
        ("[-] AWS::S3::Bucket logs orphan\n", "61 changes, of which 0 would"),
        ("[~] AWS::RDS::DBInstance orders may be replaced\n", "61 changes, of which 1 may destroy"),
        (
            " ++aws:rds:Db: (create-replacement)\n +-aws:rds:Db: (replace)\n --aws:rds:Db: (delete-replaced)\n",
            "which 1 ",
        ),
        (" - aws:rds:Db: (delete)\n     [id=7]\n     [urn=urn:pulumi:dev::orders]\n", "dev::orders"),
    ],
    ids=["drift", "read", "drift is counted", "sure and possible", "orphan", "possible", "steps", "named by its URN"],
)
def test_a_plan_s_totals_count_only_what_it_would_do(other, said):
    created = "".join(f'  # queue.q{n} will be created\n  + resource "queue" "q{n}" {{\n    }}\n\n' for n in range(60))
    assert said in shrunk(created + other, 150).text
