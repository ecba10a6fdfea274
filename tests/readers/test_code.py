import pytest
from support.formats import NAMES, assert_lines_restore, python_source, shrunk

from cogc.readers.code.definitions import definitions

# For each file name: what comes first, a signature, a line of a body, and what closes the function and the file.
LANGUAGES = {
    "a.js": ("import x from 'x';\n", "export const NAME = async (a) => {", "  total += a.NAME(N);", "};", ""),
    "a.ts": ("interface A {\n  a: string;\n}\n", "function NAME(a: A): void {", "  total += a.NAME(N);", "}", ""),
    "a.tsx": ("type A = { a: string };\n", "function NAME(a: A) {", "  show(<b>{a.NAME(N)}</b>);", "}", ""),
    "a.go": ("package a\n", "func (s *Shop) NAME(a int) error {", "\ts.total += s.NAME(N)", "}", ""),
    "a.rs": ("impl Shop {\n", "    pub fn NAME(&self) -> u8 {", "        self.NAME(N);", "    }", "}"),
    "A.java": ("package a;\nclass Shop {\n", "  int NAME(int a) {", "    total += a.NAME(N);", "  }", "}"),
    "a.rb": ("class Shop\n", "  def NAME(a)", "    total += a.NAME(N)", "  end", "end"),
    "a.c": ("#include <a.h>\n", "static int NAME(int a)\n{", "    total += NAME(N);", "}", ""),
}
VIEWERS = ["{:6}\t{}", "{:>4}→{}", "{}: {}", "{}|{}"]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("path", LANGUAGES)
def test_every_signature_and_the_whole_body_that_the_query_names(path, named):
    head, signature, line, end, tail = LANGUAGES[path]
    bodies = {
        name: "\n".join([signature, *(line.replace("(N)", f"({n})") for n in range(12)), end]).replace("NAME", name)
        for name in NAMES
    }
    text = head + "\n\n".join(bodies.values()) + f"\n{tail}\n"
    excerpt = shrunk(text, 520, "why does maple fail", path=path * named)
    assert all(signature.replace("NAME", name) in excerpt.text for name in NAMES)
    assert bodies["maple"] in excerpt.text
    assert "[cogc: outline" in excerpt.text
    assert_lines_restore(text, excerpt)


def test_a_string_that_looks_like_a_comment_hides_nothing():
    text = python_source(12)
    shown = shrunk(text, 420).text
    assert all(f"def post_{name}{n}(self, entry,\n            strict=False):" in shown for n, name in enumerate(NAMES))
    assert "outline" in shown.splitlines()[-1]


def test_a_method_comes_with_its_class_and_decorator():
    shown = shrunk(python_source(), 170, "post_oak8").text
    assert "class Ledger:" in shown
    assert "    @traced\n    def post_oak8(" in shown
    assert "self.audit('oak8', total, strict)\n        return total" in shown


def test_a_body_is_found_by_what_it_says():
    text = python_source().replace("self.audit('oak8'", "self.rollback('oak8'")
    assert "part.amount * 8\n" in shrunk(text, 300, "where do we roll back? rollback").text


@pytest.mark.parametrize("viewer", VIEWERS)
def test_numbered_lines_are_read_as_code_and_keep_their_numbers(viewer):
    lines = [viewer.format(n, line) for n, line in enumerate(python_source().splitlines(), 501)]
    text = "Showing ledger.py:\n" + "\n".join(lines) + "\n(file goes on)\n"
    excerpt = shrunk(text, 400, "post_oak8")
    assert "\n".join(lines[87:96]) in excerpt.text
    assert "(file goes on)" in excerpt.text
    assert "outline (gaps count this output's lines" in excerpt.text
    assert_lines_restore(text, excerpt)


@pytest.mark.parametrize("query", ["", "post_willow23"])
def test_tabs_line_ends_and_trailing_spaces_are_exact(query):
    text = python_source().replace("    ", "\t").replace("0\n", "0  \n").replace("\n", "\r\n")
    assert_lines_restore(text, shrunk(text, 500, query))


def test_a_view_that_starts_inside_a_docstring_is_still_outlined():
    text = '    of the entries.\n    """\n' + python_source(8).partition('entries."""\n')[2]
    assert shrunk(text, 330).text.count("def post_") == 8


def test_the_grammar_is_not_fooled_by_code_in_a_string():
    lines = ['HELP = """', "def fake():", "    pass", '"""', "def real():", "    pass"]
    assert [each.name for each in definitions(lines, "python")] == ["real"]


def test_yaml_goes_by_indentation():
    text = "services:\n" + "".join(
        f"  {name}:\n" + "".join(f"    option{n}: {name}-{n}\n" for n in range(9)) for name in NAMES
    )
    shown = shrunk(text, 300, "rowan").text
    assert all(f"  {name}:\n" in shown for name in NAMES)
    assert shown.count("rowan-") == 9


def test_a_signature_over_several_lines_is_whole_by_indentation():
    lines = ["fun sow(", "    seed: Seed,", ") {", "    dig(", "        seed)", "}"]
    assert [(each.first, each.body, each.stop) for each in definitions(lines, None)] == [(0, 3, 6)]


def test_comments_that_never_close_do_not_stall_the_grammar():
    lines = ["/* " * 30_000, "class Shop {", "  int total;", "}"]
    assert "Shop" in [each.name for each in definitions(lines, "java")]


def test_a_jvm_package_does_not_make_its_sources_examples():
    hunk = "diff --git a/{0} b/{0}\n--- a/{0}\n+++ b/{0}\n@@ -1,0 +1,12 @@\n"
    files = {"app.properties": "size", "src/main/java/com/example/shop/Cart.java": "int total", "ci.yml": "step"}
    text = "".join(
        hunk.format(path) + "".join(f"+{name}{n} = {n};\n" for n in range(12)) for path, name in files.items()
    )
    assert "+int total11" in shrunk(text, 260).text
