"""What people ask of a repository or a document, beside a bug: a review, an overview, a flow and a search."""

import difflib
import random
import re
from pathlib import Path

import pytest
from support.commands import run

import cogc

LICENCE = "".join(f"# Clause {n}: permission is granted to review this code.\n" for n in range(12)) + "\n"
STEPS = "".join(f"    row = row.step({n})\n" for n in range(12))
SHOP = {
    "README.md": "# Quill\n\n[![build](https://ci.example/b.svg)](https://ci.example)\n\nQuill mails newsletters.\n",
    "pyproject.toml": '[build-system]\nrequires = ["x"]\n\n[project]\nname = "quill"\n\n[project.scripts]\nq = "a:b"\n',
    "quill/main.py": "from quill.web import handle_order\n\n\ndef main():\n    serve(handle_order())\n",
    "quill/web.py": f"def handle_order():\n{STEPS}    return price_order(row)\n{STEPS}",
    "quill/price.py": f"{LICENCE}def price_order(row):\n    assert row.is_open\n{STEPS}    return add_tax(row) * 2\n",
    "quill/tax.py": "def add_tax(row):\n    return row.net * RATE\n",
    "quill/cart.py": "class Cart:\n    def items(self):\n        return []\n",
    "tests/test_price.py": "def test_doubles():\n    assert price_order(one) == 2\n",
    **{
        f"quill/parts/p{n}.py": LICENCE
        + "".join(f"def part_{n}_{k}(row):\n{STEPS}    add_tax(row)\n" for k in range(6))
        for n in range(20)
    },
}


def compiled(task, *given, budget=900, files=SHOP):
    sources = [{"id": path, "text": text, "metadata": {"path": path}} for path, text in files.items()]
    package = cogc.compile([*given, *sources], task=task, budget=budget)
    assert package.fits and package.fidelity.passed, package.fidelity
    return package


def diff(path, old, new):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}", n=1))


CHANGE = diff("quill/price.py", SHOP["quill/price.py"].replace("* 2", "* 3"), SHOP["quill/price.py"])


@pytest.mark.parametrize("task", ["Review this", "Ist das so in Ordnung?", ""])
@pytest.mark.parametrize("moved", ["", "import os\n" * 40], ids=["as it is", "moved since"])
def test_a_diff_is_shown_with_its_function_its_caller_and_its_test(task, moved):
    text = compiled(task, CHANGE, files=SHOP | {"quill/price.py": moved + SHOP["quill/price.py"]}).text
    assert CHANGE.strip() in text
    assert "assert row.is_open" in text
    assert "price_order is used by handle_order at quill/web.py:14" in text and "return price_order(row)" in text
    assert "assert price_order(one) == 2" in text
    assert "Clause" not in text and "part_1" not in text


def test_what_still_uses_a_removed_function_is_shown():
    files = SHOP | {"quill/price.py": "RATE_OF_THE_DAY = 1\n"}
    change = diff("quill/price.py", "RATE_OF_THE_DAY = 1\ndef price_order(row):\n    pass\n", files["quill/price.py"])
    assert "return price_order(row)" in compiled("Review this", change, files=files).text


def test_a_patch_that_lies_in_the_folder_is_not_the_subject():
    assert "@@" not in compiled("handle_order hangs", files=SHOP | {"patches/old.patch": CHANGE}, budget=300).text


@pytest.mark.parametrize("task", ["Give me an overview", "What is Quill?", "¿De qué va esto?", "any granted wisdom?"])
def test_a_task_that_points_at_nothing_gets_the_shape_of_the_repository(task):
    text = compiled(task, budget=1200).text
    assert "RELEVANT FACTS" not in text and "little or nothing matches" in text
    assert "Quill mails newsletters." in text and "b.svg" not in text
    assert '[project.scripts]\nq = "a:b"' in text and "build-system" not in text
    assert "parts/ (20 files)" in text and "entry points: quill/main.py" in text
    assert "most used definitions: add_tax" in text


def test_a_summary_of_a_document_has_its_opening_and_all_its_sections():
    body = " ".join(f"Valve {n} is checked with a gauge." for n in range(40))
    chapters = "".join(f"## Chapter {n}\n\n{body}\n\n" for n in range(9))
    manual = f"# Brindle\n\nBrindle waters greenhouses.\n\n{chapters}## Licence\n\n" + "Give a short summary. " * 40
    text = compiled("Give me a short summary of this document", files={"manual.md": manual}, budget=400).text
    assert "waters greenhouses" in text and all(f"## Chapter {n}" in text for n in range(9))
    assert text.count("Give a short summary") <= text.count("Valve") / 4


def test_a_named_function_comes_with_two_steps_of_callers_and_its_callees():
    text = compiled("How does price_order work?").text
    assert "return add_tax(row) * 2" in text
    assert "return price_order(row)" in text and "serve(handle_order())" in text
    assert "return row.net * RATE" in text


def test_a_method_of_a_common_name_is_used_only_by_what_calls_it_on_its_class():
    uses = "def total(crt: Cart):\n    return crt.items()\n\n\ndef other(table):\n    return table.items()\n"
    text = compiled("Who calls Cart.items?", files=SHOP | {"quill/sum.py": uses}).text
    assert "items of Cart is used by total at quill/sum.py:2]" in text


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (
            "a.c",
            "API(int) add_item(int a)\n{\n  return a;\n}\n\nAPI(int) fill_all(int a)\n{\n  return add_item(a);\n}\n",
        ),
        (
            "a.js",
            "function add_item(a) {\n  a;\n}\nfunction fill_all(a) {\n  a.map((b) => {\n    add_item(b);\n  });\n}\n",
        ),
        ("a.py", "def add_item(a):\n    a\ndef other(a):\n    a  # see add_item\ndef fill_all(a):\n    add_item(a)\n"),
    ],
)
def test_a_caller_is_neither_a_macro_nor_a_callback_nor_a_comment(path, code):
    assert f"add_item is used by fill_all at {path}:" in compiled("Who calls add_item?", files={path: code}).text


def test_a_search_of_a_repository_gives_the_definition_before_its_tests():
    tests = {
        f"tests/test_{n}.py": "def test_price_order():\n    # price an order\n    pass\n" * 20 + "#" * n
        for n in range(5)
    }
    package = compiled("the cart is empty", files=SHOP | tests, budget=200)
    found = package.expand(package.handle, query="price_order", budget=600)
    assert found.index("return add_tax(row) * 2") < (found + "test_price_order").index("test_price_order")
    assert "Clause" not in found
    assert "nothing in" in package.expand(package.handle, query="zorblat")


def test_a_search_of_one_file_of_a_repository_is_read_as_code():
    package = compiled("the cart is empty", budget=200)
    found = package.expand("quill/parts/p3.py", query="part_3_4", budget=300)
    assert f"def part_3_4(row):\n{STEPS}" in found and "outline of" in found


def test_a_named_file_of_which_nothing_is_shown_is_reported():
    Path("a.md").write_text("Backups run at 02:00.\n")
    Path("b.md").write_text("The canteen closes early.\n")
    assert "nothing of b.md is shown" in run("compile", "a.md", "b.md", "--task", "When do backups run?").stderr


@pytest.mark.parametrize(
    "kind", ["constraints", "instructions", "contraint", "owner instructions", "hard_constraint", "userRequirements"]
)
def test_a_misspelt_protected_kind_keeps_its_protection(kind):
    package = cogc.compile([{"kind": kind, "text": "Never restart it."}, "Backups run at 02:00."], task="backups")
    assert "HARD CONSTRAINTS\n[s1] Never restart it." in package.text and kind in package.warnings[0]


@pytest.mark.parametrize(("kind", "warns"), [("raw_evidence", True), ("users", True), ("recipe", False)])
def test_a_kind_that_only_resembles_a_protected_one_is_reported(kind, warns):
    package = cogc.compile([{"kind": kind, "text": "Never restart it."}, "Backups run at 02:00."], task="backups")
    assert "Never restart" not in package.text and any(kind in each for each in package.warnings) == warns


@pytest.mark.parametrize("seed", range(30))
def test_any_question_on_odd_names_fits_and_passes_the_gate(seed):
    chance = random.Random(seed)
    folder = chance.choice(["", "/srv/v1.2/", "app/[id]/", "my app/", "a]b/", "../x-9/", "目录/"])
    files = {folder + path: text.replace("\n", chance.choice(["\n", "\r\n"])) for path, text in list(SHOP.items())[:11]}
    task = chance.choice(["", "overview", "How does add_tax work?", "price_order"])
    given = chance.choice([[], [CHANGE], [CHANGE[: chance.randrange(len(CHANGE))]]])
    package = compiled(task, *given, files=files, budget=chance.choice([40, 150, 700, 3000]))
    assert package.handle and not any("gate" in each for each in package.warnings)


@pytest.mark.parametrize("name", ["help", "commit", "diff"])
def test_a_word_of_request_that_names_a_definition_still_finds_it(name):
    files = SHOP | {"quill/tools.py": f"def {name}(row):\n    return row.marker_of_the_body\n"}
    assert "marker_of_the_body" in compiled(f"How does {name} work?", files=files).text


def test_a_request_of_several_lines_that_matches_by_chance_gets_the_overview():
    text = compiled("I joined today.\nWhich rows matter?\nKeep it simple.", budget=1500).text
    assert "Quill mails newsletters." in text and "RELEVANT FACTS" not in text


def test_an_overview_leaves_out_links_and_the_licence():
    readme = (
        "# Quill\n\n<a href='https://x.example'>\n\nBuy our sponsor's soap today.\n\n</a>\n\n* [Usage](#usage)\n\n"
        "## License\n\nPermission is hereby given.\n\n## Usage\n\nQuill mails newsletters.\n"
    )
    text = compiled("Give me an overview", files=SHOP | {"README.md": readme}).text
    assert "mails newsletters" in text and not any(each in text for each in ("soap", "#usage", "hereby"))


def test_a_change_that_nothing_calls_says_so():
    change = diff("quill/cart.py", SHOP["quill/cart.py"].replace("[]", "()"), SHOP["quill/cart.py"])
    assert "no use outside tests was found of items of Cart]" in compiled("Review this", change).text


CALLERS = {
    "a private method": ("a.js", "class A {\n  #go() {\n    NEW;\n  }\n  fill_all() {\n    this.#go();\n  }\n}\n"),
    "a variable of the same name": (
        "a.py",
        "class Args:\n    def worker(self):\n        NEW\ndef fill_all(args):\n    worker = args.worker()\n",
    ),
    "a chain of calls": (
        "a.py",
        "class Job:\n    def run(self):\n        NEW\ndef fill_all():\n    Job().quiet().run()\n",
    ),
    "a module of tests": (
        "a.rs",
        "fn add_one() {\n  NEW;\n}\nfn fill_all() {\n  add_one();\n}\nmod tests {\n  fn t() { add_one(); }\n}\n",
    ),
    "a parameter of the same name": (
        "a.py",
        "def add_one():\n    NEW\ndef other(add_one, b):\n    b\ndef fill_all():\n    add_one()\n",
    ),
}


@pytest.mark.parametrize("case", CALLERS)
def test_the_one_caller_of_a_change_is_found_and_no_other(case):
    path, code = CALLERS[case]
    text = compiled("Review this", diff(path, code.replace("NEW", "OLD"), code), files={path: code}).text
    assert re.search(rf"is used by fill_all( of A)? at {path}:\d+]", text)


@pytest.mark.parametrize(
    "given",
    ["".join(f"\x1b[32m{line}\x1b[m\n" for line in CHANGE.splitlines()), f"Please look:\n```diff\n{CHANGE}```\n"],
    ids=["coloured", "fenced"],
)
def test_a_diff_as_people_really_pass_it_is_still_the_subject(given):
    text = compiled("Review this", given).text
    assert CHANGE.strip() in text and "price_order is used by handle_order" in text


def test_a_named_file_that_is_empty_is_reported():
    Path("a.md").write_text("Backups run at 02:00.\n")
    Path("change.diff").write_text("")
    assert "change.diff is empty" in run("compile", "change.diff", "a.md", "--task", "Review this").stderr
