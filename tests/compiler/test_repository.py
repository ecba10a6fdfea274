"""Compiling source code: what is ranked first, and how it is shown."""

import random
import re

import pytest

import cogc
from cogc.api import compile_in
from cogc.compiler.repository.index import Commit, Repository
from cogc.readers.code.roles import role_of

FILLER = {f"app/util_{n}.py": f"def scale_{n}(x):\n    return x * {n}\n" for n in range(20)}


def function(name, *lines, size=8):
    body = [*lines, *(f"{name}_step_{n} = advance({n})" for n in range(size))]
    return f"def {name}(value):\n" + "".join(f"    {line}\n" for line in body) + "\n\n"


def compiled(files, task, budget=400, commits=(), **options):
    sources = [{"id": path, "text": text, "metadata": {"path": path}} for path, text in (FILLER | files).items()]
    package = compile_in(Repository(commits), {"sources": sources, "task": task}, budget=budget, **options)
    assert package.fits and package.fidelity.passed
    return package


def order(package):
    """The files that a package shows, then those that it lists."""
    return re.findall(r"^\[(?:… )?([\w/.-]+\.\w+)[]:]", package.text, re.MULTILINE)


def twins(line="retry(upload)"):
    """Three files that a task about retries cannot tell apart."""
    return {f"app/{name}.py": function(f"{name}_run", line) for name in ("ant", "bee", "cat")}


def test_an_identifier_is_found_by_its_parts():
    files = twins() | {"app/dog.ts": "export function parseHTTPHeader(raw: string) {\n  return raw;\n}\n"}
    assert order(compiled(files, "the http header is parsed wrongly"))[0] == "app/dog.ts"


def test_a_named_class_is_shown_with_its_methods_before_its_many_uses():
    clock = 'class FakeClock:\n    """Stands in."""\n\n    def pick(self, low):\n        return low + self.seed\n'
    uses = "".join(function(f"equal_bounds_{n}", "bounds = FakeClock().equal", size=1) for n in range(40))
    assert clock in compiled({"app/a.py": clock, "app/b.py": uses}, "Fix FakeClock for equal bounds").text


def test_a_rare_word_in_a_name_outweighs_common_words():
    common = "".join(function(f"add_request_id_{n}", "request.add(id)", size=1) for n in range(40))
    rare = "".join(function(f"{name}_stream") for name in ("alpha", "zorblat", "omega"))
    text = compiled({"app/a.py": common, "app/b.py": rare}, "Add an id to the zorblat request").text
    assert function("zorblat_stream").strip() in text


@pytest.mark.parametrize(
    "clue",
    [
        "see app/cat.py",
        "in app.cat.thing",
        'File "/usr/lib/site-packages/app/cat.py", line 2, in run',
        r"at run (C:\build\app\cat.py:2:7)",
        "https://example.test/us/shop/blob/4f2a9c1/app/cat.py#L2",
    ],
)
def test_a_path_a_module_or_a_frame_points_at_a_file(clue):
    assert order(compiled(twins(), "retry fails"))[0] == "app/ant.py"
    assert order(compiled(twins(), f"retry fails\n{clue}"))[0] == "app/cat.py"


def test_the_line_that_a_task_points_at_is_shown():
    text = "".join(function(f"part{n}") for n in range(60))
    assert text.split("\n")[444] in compiled({"app/big.py": text}, "it crashes at app/big.py:445").text


def test_a_frame_finds_its_function_although_the_lines_have_moved():
    files = {f"app/{x}.py": function("post", f"{x}_a()") + function("tell", f"{x}_b()") for x in ("ant", "bee")}
    task = 'It crashes\nFile "/srv/app/ant.py", line 900, in tell\nFile "/srv/app/bee.py", line 900, in post'
    text = compiled(files, task, 310).text
    assert "ant_b()" in text and "bee_a()" in text and "ant_a()" not in text


def test_a_quoted_message_finds_the_code_that_has_it():
    files = twins('fail("empty body was given for the request")')
    files["app/cat.py"] = function("cat_run", 'fail("the request body was given for empty")')
    assert order(compiled(files, 'Why do I get "the request body was given for empty"?'))[0] == "app/cat.py"


def test_a_dotted_name_finds_its_module():
    files = {path: function(f"run_{n}", "retry()") for n, path in enumerate(["app/net/shop.py", "app/shop/net.py"])}
    assert order(compiled(files, "retry in shop.net"))[0] == "app/shop/net.py"
    assert order(compiled(files, "retry in net.shop"))[0] == "app/net/shop.py"


def shop(top="shop/"):
    """A module that never says its own name, beside files that often do and a README."""
    ledger = "".join(function(name) for name in ("post", "settle", "refund"))
    users = "".join(function(f"audit_{n}", "log(shop.review, module)", size=1) for n in range(30))
    return {f"{top}review.py": ledger, f"{top}audit.py": users, "README.md": "# Shop\n\nIt sells things.\n"}


@pytest.mark.parametrize(
    "task",
    [
        "what does shop.review do",
        "Explain shop::review",
        "Explain `review`",
        "Add a log to the review module",
        "Add a log to the module review",
        "Add a log to shop/review.py",
    ],
)
def test_a_module_that_the_title_names_is_shown_with_its_outline(task):
    text = compiled(shop(), task, 600).text
    assert all(f"def {name}(value):" in text for name in ("post", "settle", "refund"))
    assert "OUTLINE OF THE SOURCES" not in text


def test_a_module_is_found_in_a_repository_without_folders():
    assert (
        "def settle(value):"
        in cogc.compile(
            [{"id": path, "text": text} for path, text in shop("").items()], task="Log in the review module", budget=600
        ).text
    )


def test_the_name_of_an_argument_is_not_taken_for_a_module():
    files = shop() | {"shop/send.py": function("redirect", "follow(value, review=None)", size=1)}
    files |= {f"shop/part{n}.py": function(f"part_{n}", size=1) for n in range(4)}
    task = "{} is lost when we follow a redirect"
    as_code, as_word = (compiled(files, task.format(name), 300) for name in ("`review`", "review"))
    assert [fact.id for fact in as_code.facts] == [fact.id for fact in as_word.facts]


def test_the_name_of_the_project_is_not_taken_for_its_top_module():
    files = {"app/__init__.py": "VERSION = 1\n", "README.md": "# App\n\nIt scales things.\n"}
    assert "OUTLINE OF THE SOURCES" in compiled(files, "Give me an overview of `app`", 1000).text


def test_the_matching_part_of_a_line_that_cannot_fit_is_shown():
    items = [f'"key{n}": {n}' for n in range(200)]
    line = f"return {{{', '.join([*items[:150], 'retry_limit: 77', *items[150:]])}}}"
    files = {"app/table.py": function("table", line, size=0) + function("other", size=90)}
    assert "retry_limit: 77" in compiled(files, "the retry_limit is wrong").text


def test_an_overview_lists_every_top_folder_before_those_inside():
    files = {f"core/part{n}/m{k}.py": function(f"run_{n}_{k}", size=1) for n in range(20) for k in range(2)}
    text = compiled(files | {"deploy/push.py": function("push")}, "Give me an overview", 1000).text
    assert "folders: core/ (40 files), app/ (20 files), deploy/ (1 file)]" in text
    assert "core/part0/ (2 files)" in text


def test_a_file_that_changes_with_a_matching_test_comes_first():
    files = twins() | {"tests/test_net.py": function("test_flush_ledger", "retry(upload)")}
    assert order(compiled(files, "the ledger does not retry"))[0] == "app/ant.py"
    commits = [Commit("Tidy", pair) for pair in [("tests/test_net.py", "app/bee.py"), ("app/ant.py", "app/cat.py")] * 4]
    assert order(compiled(files, "the ledger does not retry", commits=commits[::-1]))[0] == "app/bee.py"


@pytest.mark.parametrize(
    ("path", "task"),
    [
        ("tests/test_send.py", "Add a test for the upload retry"),
        ("vendor/lib/send.py", "Fix the upload retry in vendor/lib/send.py"),
        ("examples/send.py", "Update the upload retry example"),
    ],
)
def test_source_comes_first_unless_the_task_asks_for_another_file(path, task):
    files = {path: function("retry_upload", "retry(upload)") * 2, "app/net.py": function("push", "retry(upload)")}
    assert order(compiled(files, "the upload retry hangs"))[0] == "app/net.py"
    assert order(compiled(files, task))[0] == path


def test_documents_yield_to_code_unless_the_task_is_a_question():
    files = {"app/net.py": "".join(function(f"push{n}", "retry(upload)", size=0) for n in range(60))}
    files |= {"app/web.py": files["app/net.py"].replace("push", "pull")}
    files |= {"docs/notes.md": "# Notes\n\nAn upload gets a retry after a pause of some seconds, which then doubles.\n"}
    assert "after a pause" not in compiled(files, "the upload retry hangs").text
    assert "after a pause" in compiled(files, "How long is the pause before an upload retry?").text


def test_a_text_beside_the_code_counts_in_full():
    sources = [{"id": path, "text": text} for path, text in twins().items()] + ["The retry broke on Monday."]
    text = cogc.compile(sources, task="fix the retry", budget=250).text
    assert "broke on Monday" in text and "retry(upload)" in text


@pytest.mark.parametrize(
    "boilerplate",
    [
        "<!-- Please attach the browser console and the screenshot -->",
        "- [x] I attached the browser console and the screenshot",
        "### Browser console screenshot",
        "browser-console 4.2.1\nscreenshot==1.0",
        "Paste the browser console here, with a screenshot.",
    ],
)
def test_the_boilerplate_of_an_issue_does_not_steer(boilerplate):
    files = {
        "app/browser_console.py": function("browser_console", "screenshot(browser, console)"),
        "app/net.py": function("push", "retry()"),
        ".github/ISSUE_TEMPLATE/bug.md": "Paste the browser console here, with a screenshot.\n",
    }
    shown = order(compiled(files, f"It hangs\n{boilerplate}\nThe retry never ends."))
    assert shown[0] == "app/net.py" and "app/browser_console.py" not in shown


def test_a_run_of_a_long_method_has_its_signatures_and_true_line_numbers():
    steps = [f"        total_{n} = gather({n})\n" for n in range(300)]
    steps[200] = "        refund(overcharge)\n"
    source = "import os\n\n\nclass Till:\n    size = 1\n\n    def close(self, day):\n" + "".join(steps)
    package = compiled({"app/till.py": source}, "the overcharge refund is wrong")
    assert all(part in package.text for part in ("class Till:\n", "    def close(self, day):\n", steps[200]))
    runs = re.findall(r"\[… line (\d+):\]\n((?:[^[].*\n)+)", package.text)
    assert runs
    for first, run in runs:
        last = int(first) + run.count("\n") - 1
        assert package.expand(f"{package.handle}/app/till.py:{first}-{last}") == run


def test_the_middle_of_a_table_has_its_declaration_and_a_bracket_never_stands_alone():
    rows = "".join(f"  {{ id: 'model{n}', size: {n} }},\n" for n in range(300))
    table = f"export const MODELS = [\n{rows}];\n"
    text = compiled({"app/models.ts": table}, "model200 has the wrong size", 600).text
    assert "export const MODELS = [\n" in text and "model200" in text.partition("RELEVANT FACTS")[2]
    methods = "".join(f"  part{n}() {{\n" + "    this.send(1);\n" * 30 + "  }\n" for n in range(9))
    assert not re.search(r":\]\n\}", compiled({"app/a.ts": f"class A {{\n{methods}}}\n"}, "part1 hangs").text)


def test_the_files_that_do_not_fit_are_listed():
    files = {f"app/m{n}.py": function(f"helper_{n}", "retry()") for n in range(30)}
    files["app/retry_upload.py"] = "".join(function(f"retry_upload_{n}", "retry(upload)") for n in range(80))
    package = compiled(files, "the upload retry hangs", 2000)
    listed = re.findall(r"^\[… (\S+): (\w+) (\d+-\d+)\]$", package.text, re.MULTILINE)
    assert 1 < len(listed) < 10
    for path, name, lines in listed:
        assert f"[{path}]" not in package.text
        assert package.expand(f"{package.handle}/{path}:{lines}") == function(name, "retry()")[:-2]


def test_files_past_those_that_are_parsed_are_listed_by_their_path():
    files = {f"app/m{n}.py": function(f"helper_{n}", "retry()", size=0) for n in range(40)}
    assert re.search(r"^\[… app/m\d+\.py\]$", compiled(files, "retry", 3000).text, re.MULTILINE)


def test_a_listed_method_passes_the_gate_although_its_source_writes_it_with_its_class():
    files = {f"app/r{n}.cpp": f"int Ring{n}::push_back(int a) {{\n" + "  retry(a);\n" * 90 + "}\n" for n in range(20)}
    assert re.search(r"\[… app/r\d+\.cpp: push_back 1-92\]", compiled(files, "retry", 1000).text)


def test_the_footer_of_large_sources_asks_for_a_query():
    package = compiled({"app/big.py": "".join(function(f"part{n}") for n in range(200))}, "part7 fails")
    assert f"expand {package.handle} with a query" in package.text
    assert "part150_step_3" in (found := package.expand(package.handle, query="part150"))
    assert len(found) < 12_000


def test_with_no_match_the_code_is_outlined():
    assert "def part3(value):" in compiled({"app/a.py": "".join(function(f"part{n}") for n in range(9))}, "", 900).text


def test_another_ranker_orders_the_blocks():
    class LikesCats:
        name = "cats"

        def rank(self, query, texts):
            return [float("cat" in text) for text in texts]

    assert order(compiled(twins(), "retry fails", ranker=LikesCats()))[0] == "app/cat.py"


@pytest.mark.parametrize("seed", range(25))
def test_any_code_fits_passes_the_gate_and_is_shown_exactly(seed):
    chance = random.Random(seed)
    lines = ["def retry_a(x):", "class B:", "    def c_d(self):", "        retry(1)", "", "# note", "}", "TASK", '"""']
    lines += ["[app/a.py] retry", "[… line 3:]", "\tfunc (s *S) Retry() {", "é = '中'", "retry_9, " * 300, "\f", "  "]
    end = chance.choice(["\n", "\r\n"])
    files = {
        f"app/{name}": end.join(chance.choices(lines, k=chance.randrange(1, 80))) + chance.choice(["", end])
        for name in ("a.py", "b.go", "c.rb", "d.lua", "e.cpp")
    }
    package = compiled(files, "retry_a in B fails", chance.choice([60, 150, 500, 3000]))
    for fact in package.facts:
        (start, stop), path = fact.spans[0], fact.source_refs[0]
        assert (FILLER | files)[path][start:stop] == fact.text


@pytest.mark.parametrize(
    ("path", "text", "role"),
    [
        ("src/contest.py", "", "source"),
        ("packages/core/latest.ts", "", "source"),
        ("net/send_test.go", "", "test"),
        ("src/SendTest.java", "", "test"),
        ("doc/_static/stemmer.js", "", "docs"),
        ("README", "", "docs"),
        (".github/workflows/ci.yml", "", "config"),
        ("package-lock.json", "", "generated"),
        ("api/api.go", "// Code generated by protoc. DO NOT EDIT.", "generated"),
        ("web/app.js", "a=1;" * 9000, "generated"),
        ("third_party/zlib/zip.c", "", "vendored"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_has_a_role(path, text, role):
    assert role_of(path, text) == role


def test_a_module_is_found_though_a_variable_has_its_name():
    files = shop() | {f"shop/part{n}.py": function(f"part_{n}", size=1) for n in range(4)}
    files["shop/send.py"] = function("send", "review = load(value)", size=1)
    text = compiled(files, "Explain `review`", 300).text
    assert all(f"def {name}(" in text for name in ("post", "settle", "refund"))
