"""Which lines report trouble, in the words and marks that tools of many languages use."""

import re

from cogc.readers.lines import find_lines

# How likely a line is to say what went wrong. A mention has a failure's word in a sentence, as a test's name may.
FAILURE, MENTION, TROUBLE, WARNING = 1.0, 0.4, 0.3, 0.12

# Each is matched at the start of a word, in any case, but not within a path or a name.
_PHRASES = {
    FAILURE: "not ok, segmentation fault, core dumped, traceback, caused by, out of memory, panicked, "
    "undefined reference",
    MENTION: "error, fail, fatal, panic, exception",
    TROUBLE: "err!, abort, cannot, can't, could not, couldn't, unable to, not found, no such, denied, refused, "
    "timed out, mismatch, corrupt, invalid, unexpected, expected, missing, killed, critical, severe, deadlock, "
    "crash, not exist, unresolved, illegal, conflict, violat, fehler, erreur",
    WARNING: "warn",
}
# Marks that count wherever they stand. The rows of carets and underscores point at code, and head a failed test.
_MARKS = {
    FAILURE: ("✗", "✘", "✖", "✕", "❌", "● ", "[-] ", "错误", "失败", "エラー", "失敗", "오류", "шибка"),
    TROUBLE: ("异常", "例外"),
}
_EXITED = re.compile(
    r"exit(?:ed(?: with)?(?: non-zero)?(?: code| status)?|[ _]?(?:code|status))[ :=]{1,3}-?[1-9]", re.IGNORECASE
)
# The one needle that counts only in capitals: in lower case it is any line that opens with the letter.
_PYTEST_SAYS = b"e   "
# What must stand around a needle for it to count: a pattern that is tried at the needle's start.
_SHAPES = (
    (FAILURE, b"error", rb"(?<=[a-z]{2})error(?:: |\)|$| \[)"),  # TypeError: ...
    (FAILURE, b"exception", rb"(?<=[a-z])exception(?:: |\)|$)"),
    (FAILURE, _PYTEST_SAYS, rb"(?:^|(?<=z ))e   +\S"),  # pytest's explanation
    (FAILURE, b">   ", rb"(?:^|(?<=z ))>   +\S"),  # and the statement that failed
    (FAILURE, b"___ ", rb"___ [^\n]{1,200} ___+$"),  # pytest's heading
    (FAILURE, b"1) ", rb"(?:(?<=^ )|(?<=  )|^)1\) \S"),  # a numbered list of failed tests
    (TROUBLE, b") ", rb"(?:(?<=^\d)|(?<=  \d))\) \S"),
    (FAILURE, b"\n! ", rb"\n! [a-z]"),  # TeX
    (FAILURE, b"exit", _EXITED.pattern.encode()),
    (FAILURE, b'" 5', rb'(?<=\d)" 5\d\d '),  # a server error in an access log
    (FAILURE, b"status", rb'status(?:[ _]?code)?"?[ :=]{1,2}5\d\d\b'),
)
_OWN_WORD = rb"(?<![\w/.\-\\])%s[a-z]{0,6}+(?![\w/\-\\(]|\.\w)"
_CUES = (
    *(
        (weight, phrase.encode(), re.compile(_OWN_WORD % re.escape(phrase.encode())))
        for weight, phrases in _PHRASES.items()
        for phrase in phrases.split(", ")
    ),
    *((weight, mark.encode(), re.compile(b"")) for weight, marks in _MARKS.items() for mark in marks),
    *((weight, needle, re.compile(shape, re.MULTILINE)) for weight, needle, shape in _SHAPES),
)
# "0 errors", "without failures", "failed=0" and "error: none" report that all is well.
_NONE_BEFORE = (b" 0 ", b"\n0 ", b"(0 ", b"no ", b"without ", b"zero ")
_NONE_AFTER = re.compile(rb"""[a-z]*+["']? ?[:=] *+(?:0|none|null|nil|false)(?![\w.])""")
# A test that passed, or a command being echoed, may name an error without reporting one.
_CALM = re.compile(
    r"\s*+(?:[✓✔√]|ok\b|PASS\b|\$ |\++[a-z:]|\++ [a-z]|--- (?:PASS|SKIP)|=== RUN|\[ *(?:OK|RUN|\+) *\])"
    r"|.*(?: PASSED| SKIPPED| XFAIL|\.\.\. ?ok$| OK(?:$| \()|should (?:fail|throw|raise)|exited with 0|\(ignored\))"
)
_WARNS = re.compile(r"\bwarn(?:ing)?\b", re.IGNORECASE)
_ERRS = re.compile(r"\b(?:error|fatal)\b", re.IGNORECASE)
# Tools report in labels, capitals and counts, or with the word first; a mere mention has none of these.
_REPORTS = re.compile(
    r"""\b(?:ERROR|FAIL|FATAL|PANIC|CRITICAL|SEVERE)
    | (?i: \b(?:error|fail(?:ed|ure|ures)?|fatal|panic|exception)(?:[:!\]\[]|\ [a-z]{1,4}\d{2}|\ \d+$)
      | \b[1-9]\d*+\ (?:\w+\ )?(?:fail|error) | level"?[=:]\ ?"?(?:error|fatal) )
    | ^\W{0,3}(?:Error|Fail|Fatal|Exception|Could\ not|Cannot|Unable) | ^\S.*\ failed\b""",
    re.VERBOSE,
)
# A build that says this is failed by its warnings.
STRICT = re.compile(r"due to -Werror|warnings (?:being )?treated as errors|too many warnings")
_MAKE_STOPPED = re.compile(r"\S*+(?<=:) \*\*\* ")
# Only this much of a line is judged, so that a huge one costs no more than a long one.
HEAD = 400


def cues(block: bytes) -> dict[int, float]:
    """Each line of a block that may report trouble, with the weight of its strongest cue."""
    lowered = block.lower()
    is_ascii = lowered.isascii()
    found: dict[int, float] = {}
    for weight, needle, shape in _CUES:
        if is_ascii and not needle.isascii():
            continue
        for line, at in find_lines(lowered, needle):
            if needle == _PYTEST_SAYS and block.startswith(needle, at):
                continue
            line += needle.startswith(b"\n")
            if found.get(line, 0) < weight and shape.match(lowered, at) and not _is_denied(lowered, at):
                found[line] = weight
    return found


def _is_denied(lowered: bytes, at: int) -> bool:
    return lowered.endswith(_NONE_BEFORE, 0, at) or _NONE_AFTER.match(lowered, at, at + 40) is not None


def is_verdict(message: str) -> bool:
    """Whether a line says that a command failed, without saying why."""
    return bool(_EXITED.search(message[-HEAD:]) or _MAKE_STOPPED.match(message, 0, HEAD))


def severity(message: str, cue: float, *, strict: bool) -> float:
    """A cue's weight, once its whole line has been read."""
    message = message[:HEAD]
    if _CALM.match(message):
        return 0.0
    if (warning := _WARNS.search(message)) and not _ERRS.search(message, 0, warning.start()):
        return FAILURE if strict and "arning:" in message else WARNING
    return FAILURE if _REPORTS.search(message) else cue
