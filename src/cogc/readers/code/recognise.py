"""Whether a text is source code, in which language, and under which viewer's line numbers."""

import re
from itertools import pairwise

from cogc.text.strings import word_set

# The languages with a grammar, by suffix.
_GRAMMARS = {
    **dict.fromkeys(("py", "pyi"), "python"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), "javascript"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    "tsx": "tsx",
    "go": "go",
    "rs": "rust",
    "java": "java",
    "c": "c",
    **dict.fromkeys(("h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"), "cpp"),
    "cs": "c_sharp",
    **dict.fromkeys(("rb", "rake"), "ruby"),
    "php": "php",
    **dict.fromkeys(("kt", "kts"), "kotlin"),
    **dict.fromkeys(("sh", "bash", "zsh"), "bash"),
}
_OTHER_LANGUAGES = word_set(
    "scala swift lua pl ex exs erl hs ml dart zig nim jl sql tf proto css scss vue svelte pyx groovy gradle"
)
PROGRAM_ENDINGS = tuple(f".{each}" for each in (*_GRAMMARS, *_OTHER_LANGUAGES))
# These are not programs, but an outline by indentation suits them.
_NESTED_DATA = word_set("yaml yml xml")
# For each language, a pattern for line starts that are typical of it. The first that matches wins.
_SIGNS = {
    "php": r"<\?php\b",
    "bash": r"\A#!/(?:usr/)?bin/(?:env )?(?:ba|z)?sh\b",
    "go": r"func [\w(]|package \w++\r?$",
    "rust": r"(?:pub(?:\(\w++\))? )?(?:async )?fn \w|impl[ <]|use \w++::",
    "java": r"package [\w.]++;|import (?:static )?[\w.*]++;|@Override",
    "python": r"(?:async )?def \w++\(|class \w++[(:]|from [\w.]++ import ",
    "tsx": r"(?:export )?(?:interface \w++ \{|type \w++ =)|(?:export|const|let|function) .{0,200}: (?:string|number)",
    "javascript": r"(?:export |async )*+function[ *]|(?:export )?(?:const|let) [\w{\[]|import .{0,200}from ['\"]",
}
_SIGN = {language: re.compile(rf"(?m)^[ \t]*+(?:{sign})") for language, sign in _SIGNS.items()}


# A line's number, perhaps with a hash of the line, and whichever sign the viewer puts after it.
_LINE_NUMBER = r" {0,8}L?(\d{1,7})(?:[#:]\w{2,4}(?=[|:]))?(?:\t|→|: ?| ?[|│] ?)"
_NUMBER = re.compile(rf"{_LINE_NUMBER}| {{0,8}}(\d{{1,7}}) *\r?$")
_NUMBERED_LINE = re.compile(rf"\n{_LINE_NUMBER}")
OFFSET_NOTE = " (gaps count this output's lines, not the file's)"
_INDENTED_LINE = re.compile(r"\n(?:  |\t)")
# How source files open: after any line comments (and a tool's tags), a block comment, a docstring or an import.
_FILE_HEAD = re.compile(
    r"""\ufeff?(?:<\w++>(?:\d*+</\w++>)?\n)*+(?:\#!/ | (?:(?:\#(?![a-z])|//)[^\n]*+\n|\r?\n)*+
    (?: /\*[\s*!-] | r?\"\"\" | \#(?:include|ifndef|pragma)[ ] | from[ ][\w.]++[ ]import[ ] | ['"]use[ ]strict
      | (?:import|package)[ ][\w.]++;?\r?\n | use[ ]\w++::))""",
    re.VERBOSE,
)
_LINE_COMMENT = re.compile(r"#(?![a-z])|//|\* ")
_NAMED_FILE = re.compile(r"[\w/]\.([a-z]{1,6})\b")
_COMMENT = re.compile(r'"""(?:[^"]++|"(?!""))*+(?:"""|\Z)|/\*[\s*](?:[^*]++|\*(?!/))*+(?:\*/|\Z)')
_STATEMENT = re.compile(
    r"""(?:def|class|import|from|return|raise|if|elif|else|for|while|try|except|with|assert|yield|pass|end|fi|done|func
        |fn|pub|let|const|var|use|package|export|public|private|static|module|require|local|case|break|\#[a-z]++)\b
      | [\w.\[\]'"*, ]{1,60}?[ ][-+*|:]?=[ ] | [\w.]++\( | [@})\]]""",
    re.VERBOSE,
)
_STATEMENT_ENDS = ("{", "}", ";", "(", "[", "),", "',", '",', "):")
_YAML_KEY = re.compile(r" ++(?:- )?[\w./-]++:(?: |\r?$)")
# A failure report quotes code, and a document holds it in fences. Neither is code.
_NOT_CODE = re.compile(r'\n(?:```|Traceback \(most|E   |  File "|(?:===|___|---)++ \w|\s{1,8}at [\w.$<>]++ ?\(|@@ -)')
_LIST_ITEM = re.compile(r"\n(?:\d++\.|[*-]) [A-Z*]")
_LEAST_SHARE, _FEWEST_LINES, _MOST_LINES = 0.5, 4, 80


def suffix(path: str) -> str:
    return path.rpartition(".")[2].lower() if "." in path else ""


def is_program(path: str) -> bool:
    return path.lower().endswith(PROGRAM_ENDINGS)


def is_source_file(path: str) -> bool:
    return is_program(path) or suffix(path) in _NESTED_DATA


def without_numbers(lines: list[str]) -> tuple[list[str], bool | None]:
    """The lines without a viewer's line numbers, and whether those match the lines' positions (None if unnumbered).

    What the viewer says before and after the file becomes blank.
    """
    if not is_numbered(lines[:_MOST_LINES]):
        return lines, None
    marks = list(map(_NUMBER.match, lines))
    aligned = all(int(mark[1] or mark[2]) == row for row, mark in enumerate(marks, 1) if mark)
    return [line[mark.end() :] if mark else "" for line, mark in zip(lines, marks, strict=True)], aligned


def is_numbered(lines: list[str]) -> bool:
    numbers = [int(mark[1] or mark[2]) for mark in map(_NUMBER.match, lines) if mark]
    return sum(after == before + 1 for before, after in pairwise(numbers)) >= max(2, 0.6 * len(lines) - 3)


def looks_like_code(sample: str) -> bool:
    if "\n" in sample and _FILE_HEAD.match(sample):
        return True
    if not (_INDENTED_LINE.search(sample) or _NUMBERED_LINE.search(sample)):
        return False
    if _NOT_CODE.search(sample) or len(_LIST_ITEM.findall(sample, 0, 1500)) > 2:
        return False
    lines, aligned = without_numbers(sample.split("\n"))
    if aligned is not None and is_source_file(named_file(sample)):
        return True
    plain = "\n".join(lines)
    if aligned is not None and "\n```" in plain:
        return False
    # A view may start inside a docstring, so that its first quotes close one.
    return _has_statements(plain) or ('"""' in plain and _has_statements(plain.partition('"""')[2]))


def _has_statements(sample: str) -> bool:
    lines = _COMMENT.sub("", sample).split("\n", 3 * _MOST_LINES)[:-1]
    stripped = [line for line in map(str.strip, lines) if line and not _LINE_COMMENT.match(line)]
    if len(stripped) < _FEWEST_LINES:
        return False
    statements = sum(line.endswith(_STATEMENT_ENDS) or _STATEMENT.match(line) is not None for line in stripped)
    if statements >= _LEAST_SHARE * len(stripped):
        return True
    return sum(map(bool, map(_YAML_KEY.match, lines))) >= _LEAST_SHARE * len(lines)


def named_file(sample: str) -> str:
    """The suffix, with its dot, of the file that a viewer names above its numbered lines."""
    numbered = _NUMBERED_LINE.search(sample, 0, 400)
    if numbered is None or _NUMBER.match(sample):
        return ""
    names = _NAMED_FILE.findall(sample, 0, numbered.start())
    return f".{names[-1]}" if names else ""


def language(sample: str, path: str) -> str | None:
    """The grammar to read it with, if there is one."""
    if is_source_file(path):
        return _GRAMMARS.get(suffix(path))
    return next((name for name, sign in _SIGN.items() if sign.search(sample)), None)


def is_viewers_line(line: str) -> bool:
    """Whether a line of a numbered view is the viewer's own note, and not a line of the file."""
    return bool(line.strip()) and not _NUMBER.match(line)
