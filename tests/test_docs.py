"""The Python examples in the README and the docs run as written."""

import re
from pathlib import Path

import msgspec
import pytest
from support.reference import api_reference, reference

import cogc
from cogc.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page):
    """Each block that runs, padded so that a traceback gives the page's own line numbers."""
    return ["\n" * page.count("\n", 0, block.start(2)) + block[2] for block in BLOCK.finditer(page) if not block[1]]


@pytest.mark.parametrize("path", [p for p in PAGES if examples(p.read_text("utf-8"))], ids=lambda path: path.name)
def test_examples_run(path):
    namespace = {"__name__": "__main__"}
    for example in examples(path.read_text("utf-8")):
        exec(compile(example, str(path), "exec", dont_inherit=True), namespace)


def test_only_marked_blocks_are_passed_over():
    page = "```python\none\n```\n<!-- not run -->\n```python\ntwo\n```\n```sh\nthree\n```\n```python\nfour\n```\n"
    assert examples(page) == ["\none\n", "\n" * 11 + "four\n"]


def setting_names(table, prefix=""):
    for name, default in msgspec.structs.asdict(table).items():
        yield from setting_names(default, f"{name}.") if isinstance(default, msgspec.Struct) else [prefix + name]


def test_the_settings_table_has_every_setting():
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")
    assert [name for name in setting_names(Settings()) if f"`{name}`" not in page] == []


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text("utf-8") == reference(), "see CONTRIBUTING.md to regenerate it"


def test_the_api_page_is_current_and_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert page == api_reference(), "see CONTRIBUTING.md to regenerate it"
    assert sorted(re.findall(r"(?m)^### cogc\.(\w+)$", page)) == cogc.__all__


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", path.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
