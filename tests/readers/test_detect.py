import sys

import pytest
from support import formats

import cogc
from cogc.readers.detect import installed_readers, likely_readers

STRUCTURED = {
    "json": [formats.json_document(), formats.json_log(), "\ufeff[1, 2, 3]", '```json\n{"a": 1}\n```'],
    "table": [formats.table(), formats.table("\t")],
    "code": [formats.python_source(), "#!/bin/sh\nls\n", '# Notice\n\n"""' + "Long words about it.\n" * 300],
    "diff": [formats.git_diff()],
    "hits": [formats.grep_hits()],
    "listing": [formats.found_paths()],
    "html": [formats.html_page()],
}
OTHERS = {
    "prose with commas": "First, we dug.\nThen, we sowed.\nLater, it rained.\nAt last, it grew.\nSo, we ate.\n",
    "a list": "Pack these:\n1. Boots\n   for the rain;\n2. Maps\n   of the hills;\n3. Bread\n   for two;\n",
    "fenced code": "# Use\n\nCall it so:\n\n```python\n" + formats.python_source(3) + "```\n",
    "a fenced diff": "# Change\n\n```diff\n" + formats.git_diff(1) + "```\n",
    "fenced JSON": "The reply is:\n\n```json\n" + formats.json_document(3) + "\n```\n",
    "a table in a document": "# Sizes\n\n| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 9,
    "a logo over Markdown": '<p align="center"><a href="x">x</a> <a href="y">y</a></p>\n\n# Fern\n\nIt grows.\n',
    "timestamps": "".join(f"09:15:{n:02} INFO served page {n}\n" for n in range(40)),
    "commas in times": "".join(f"2024-03-01 09:15:{n:02},120 INFO served\n" for n in range(40)),
    "bars in a log": "".join(f"20240301-09:15:{n:02}|Step|3000|count {n}\n" for n in range(40)),
    "compiler messages": "".join(f"src/a.c:{n}:5: warning: unused variable\n" for n in range(1, 40)),
    "test results": "".join(f"tests/test_a.py::test_{n} PASSED\n" for n in range(40)),
    "a traceback": "run\nTraceback (most recent call last):\n" + '  File "a.py", line 3, in f\n    return g(x)\n' * 9,
}
PLUGIN = """
import cogc

class Stanzas:
    name = "stanzas"

    def detect(self, sample, path):
        return 0.99 if sample.startswith("POEM") else 0.0

    def read(self, text, focus):
        start = text.index("the refrain")
        return cogc.Reading(text, [cogc.Unit(start, start + 11, weight=1.0)])
"""


def most_confident(text):
    return next(likely_readers(text[:4096], ""))


@pytest.mark.parametrize("name", STRUCTURED)
def test_each_type_gets_its_reader_even_under_a_tools_own_lines(name):
    assert {most_confident(text) for text in STRUCTURED[name]} == {name}
    assert most_confident(f"<status>0</status>\n<output>\n{STRUCTURED[name][0]}\n</output>") == name


@pytest.mark.parametrize("name", OTHERS)
def test_prose_documents_and_logs_are_not_taken(name):
    assert most_confident(OTHERS[name]) not in STRUCTURED


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(target):
        (tmp_path / "poems.py").write_text(PLUGIN)
        (info := tmp_path / "poems-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: poems\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[cogc.readers]\nstanzas = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        installed_readers.cache_clear()

    yield install
    sys.modules.pop("poems", None)
    installed_readers.cache_clear()


def test_an_installed_reader_serves_by_detection_and_by_name(install):
    install("poems:Stanzas")
    verses = "a verse\n" * 200 + "the refrain\n" + "a verse\n" * 200
    assert cogc.shrink("POEM\n" + verses, budget=90).text.startswith("[… 1-201]\nthe refrain\n[… 203-402]\n")
    assert cogc.shrink(verses, budget=90, reader="stanzas").text.startswith("[… 1-200]\nthe refrain\n")


@pytest.mark.parametrize("target", ["poems:Missing", "absent:Stanzas", "poems"])
def test_a_broken_reader_is_named_with_its_package(install, target):
    install(target)
    with pytest.raises(cogc.CogcError, match=r"the reader 'stanzas' .*repair or uninstall poems"):
        cogc.shrink("a verse\n" * 200, budget=90)


def test_a_rotated_log_is_known_by_its_name():
    assert [*likely_readers("The upload began.\n", "app.log.1")] == [*likely_readers("The upload began.\n", "app.log")]


@pytest.mark.parametrize(("confidence", "path"), [(0.85, ""), (0.97, "orders.csv")])
def test_an_installed_reader_beats_a_less_confident_built_in_one(install, monkeypatch, confidence, path):
    install("poems:Stanzas")
    monkeypatch.setattr(installed_readers()["stanzas"], "detect", lambda *_: confidence)
    assert next(likely_readers("id,name\n" + "".join(f"{n},oak{n}\n" for n in range(50)), path)) == "stanzas"
