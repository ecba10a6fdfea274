"""The words and marks with which tools report a failure.

There are three levels of evidence. `failure_spans` finds only what a program prints as a report, so it is safe on code
and prose. `cues` and `severity` grade every hint in a log. `is_error` judges a field of a record.
"""

import re
from collections.abc import Iterator

# A cue is a word or symbol that hints at a failure. Its weight is how likely its line is to say what went wrong.
# `MENTION` is for a word such as "error", which may only be part of a sentence or of a test's name.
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
# Symbols and words of other scripts, which count anywhere in a line.
_MARKS = {
    FAILURE: ("✗", "✘", "✖", "✕", "❌", "● ", "[-] ", "错误", "失败", "エラー", "失敗", "오류", "шибка"),
    TROUBLE: ("异常", "例外"),
}
_EXITED = re.compile(
    r"exit(?:ed(?: with)?(?: non-zero)?(?: code| status)?|[ _]?(?:code|status))[ :=]{1,3}-?[1-9]", re.IGNORECASE
)
# pytest's "E   " prefix. Cues are searched for in lower case, but this one must be a capital in the original text.
_PYTEST_SAYS = b"e   "
# Cues that need context: a weight, a substring to search for, and a pattern that must match where it is found.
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
_PLAIN_PHRASES = {
    each.encode() for some in _PHRASES.values() for each in some.split(", ") if each.replace(" ", "").isalpha()
}
_ASCII = bytes(range(128))
# "0 errors", "without failures", "failed=0" and "error: none" report that all is well. "Non-zero exit status" does not.
_NONE_BEFORE = re.compile(rb"(?:(?<![^ \n(])0|(?<![a-z])no|without|(?<!non-)(?<!non)(?<!non )zero) \Z")
_NONE_AFTER = re.compile(rb"""[a-z]*+["']? ?[:=] *+(?:0|none|null|nil|false)(?![\w.])""")
# A test that passed, or a command being echoed, may name an error without reporting one.
_CALM = re.compile(
    r"\s*+(?:[✓✔√]|ok\b|PASS\b|\$ |\++[a-z:]|\++ [a-z]|--- (?:PASS|SKIP)|=== RUN|\[ *(?:OK|RUN|\+) *\])"
    r"|.*(?: PASSED| SKIPPED| XFAIL|\.\.\. ?ok$| OK(?:$| \()|should (?:fail|throw|raise)|exited with 0|\(ignored\))"
)
_WARNS = re.compile(r"\bwarn(?:ing)?\b", re.IGNORECASE)
_ERRS = re.compile(r"\b(?:error|fatal)\b", re.IGNORECASE)
# A real report has a label, capitals or a count, or opens with the word. A mere mention has none of these.
_REPORTS = re.compile(
    r"""\b(?:ERROR|FAIL|FATAL|PANIC|CRITICAL|SEVERE)
    | (?i: \b(?:error|fail(?:ed|ure|ures)?|fatal|panic|exception)(?:[:!\]\[]|\ [a-z]{1,4}\d{2}|\ \d+$)
      | \b[1-9]\d*+\ (?:\w+\ )?(?:fail|error) | level"?[=:]\ ?"?(?:error|fatal) )
    | ^\W{0,3}(?:Error|Fail|Fatal|Exception|Could\ not|Cannot|Unable) | ^\S.*\ failed\b""",
    re.VERBOSE,
)
# If a log matches this, its build treats warnings as errors.
STRICT = re.compile(r"due to -Werror|warnings (?:being )?treated as errors|too many warnings")
_MAKE_STOPPED = re.compile(r"\S*+(?<=:) \*\*\* ")
# Only this much of a line is judged, so that a huge one costs no more than a long one.
HEAD = 400

# A report starts in the first column. Code and data have the same words, but indented or inside a line.
_COLOUR = r"(?:\x1b\[[\d;]{0,20}+m){0,4}+"
_REPORT = rf"""{_COLOUR}(?:
      [\w.$]{{1,120}}+ (?: (?<=Error) | (?<=Exception) | (?<=Interrupt) ) (?: :[ ]\S | [ ]\[ | \r?$ )
    | (?:[^\s:]{{1,200}}+ (?::\d++){{0,2}}+ :[ ])?
      (?: (?:[Ee]rror|[Ff]atal(?:[ ]error)?|panic) (?:\[\w++\])? {_COLOUR} : {_COLOUR} [ ] | \*\*\*[ ] )
    | (?:\[?\d[\d:.,/TZ+ -]{{7,35}}+\]?[ ]?\[?|\[)?+ (?:ERROR|FATAL|FAILED|FAIL) [\]: ]
    | [\w./-]{{1,80}}+ :[ ] [^\n]{{0,300}}?
      (?:Permission[ ]denied|No[ ]such[ ]file|not[ ]found\r?$|No[ ]space[ ]left|Connection[ ]refused|Killed[ ]|Segm)
    | Traceback[ ]\(most | Exception[ ]in[ ]thread | thread[ ]'[^'\n]{{0,80}}+'[^\n]{{0,20}}[ ]panicked
    | Segmentation[ ]fault | (?:Killed|Terminated|Aborted)(?:[ ]\(core|\r?$) | npm[ ](?:ERR!|error) | ---[ ]FAIL
    | <tool_use_error>
    | E[ ]{{3}}[a-zA-Z] | =++[ ]\d++[ ](?:failed|error) | [Ee]xit[ ](?:status|code):?[ ][1-9]
    )[^\r\n]*+"""
# A pattern that opens with a line feed is tried only there, which is several times quicker than `^`.
_FIRST_LINE, _LATER_LINE = (re.compile(f"{start}({_REPORT})", re.VERBOSE | re.MULTILINE) for start in ("", r"\n"))
_EXIT_STATUS = re.compile(
    r"(?:exit(?:ed)?(?: with)?(?: non-zero)?[ _]?(?:code|status)|return_?code)\W{1,3}?(-?\d{1,9})\b", re.IGNORECASE
)
_FAILED_TEST = re.compile(
    r"\W*+(?:FAIL(?:ED)?:?|ERROR:?|not ok) \S|\s*+[✗✘✖✕] \S|test \S++ \.\.\. FAILED"
    r"|_{3,}+ \S|\s*+● \S"
)
_TEST_SUMMARY = re.compile(
    r"(?<![\d.])\d++ (?:tests? |examples?, \d++ )?(?:pass(?:ed|ing)|fail(?:ed|ing|ures?))\b"
    r"|\b(?:[Tt]ests run|Passed|Failed): ++\d"
    r"|^(?:OK|FAILED)(?: \(|\s*+$)|^test result:|^[#ℹ] (?:pass|fail) \d|^\d++ runs, "
    r"|^(?:ok|FAIL) *+\t"
)

ERROR_WORD = re.compile(
    r"error|fail(?:ed|ure|ing|\b)|fatal|exception|panic|critical|traceback|denied|refused|timed out|crash|unhealthy"
    r"|错误|失败|异常|エラー|失敗"
)
ERROR_FIELD = re.compile(
    r"(?i)err(?:ors?)?(?:_?(?:message|msg|code))?|exception|exc_info|stack_?trace|fail(?:ed|ures?)"
)
SUCCESS_FIELD = re.compile(r"(?i)ok|success(?:ful)?|passed|healthy")
STATUS_FIELD = re.compile(r"(?i)(?:http_?)?status(?:_?code)?|code|level|exit_?code|return_?code")
_NOTHING = frozenset(("", "None", "none", "null", "False", "false", "0", "0.0", "[]", "{}", "-"))


def failure_spans(text: str) -> Iterator[tuple[int, int]]:
    """The span of each line in which a program reports a failure, such as `KeyError: 'a'` or `fatal: bad object`."""
    if first := _FIRST_LINE.match(text):
        yield first.span(1)
    yield from (match.span(1) for match in _LATER_LINE.finditer(text))


def failure_reports(text: str) -> list[str]:
    """The lines that `failure_spans` finds."""
    return [text[start:end] for start, end in failure_spans(text)]


def exit_status(text: str) -> int | None:
    """The first exit status that a text states, or None if it states none."""
    return int(match[1]) if (match := _EXIT_STATUS.search(text)) else None


def names_failed_test(line: str) -> bool:
    """Whether a line is a test runner's entry for one failed test."""
    return _FAILED_TEST.match(line) is not None


def is_test_summary(line: str) -> bool:
    """Whether a line gives the totals or the verdict of a test run, which may have passed."""
    return _TEST_SUMMARY.search(line, 0, HEAD) is not None


def is_error(name: str, value: str) -> bool:
    """Whether a field says that something went wrong."""
    if ERROR_FIELD.fullmatch(name):
        return value not in _NOTHING
    if SUCCESS_FIELD.fullmatch(name):
        return value.lower() == "false"
    return len(value) < 40 and ERROR_WORD.search(value.lower()) is not None


def cues(block: bytes, vocabulary: bytes | None = None) -> dict[int, float]:
    """Each line of a block that may report trouble, with the weight of its strongest cue.

    Each cue costs a search of the block. If `vocabulary` lists the block's words, phrases not in it are skipped.
    """
    lowered = block.lower()
    words = lowered if vocabulary is None else vocabulary.lower()
    # A log is mostly ASCII, so a non-ASCII cue is first looked for among the few non-ASCII bytes, which is quicker.
    others = b"" if lowered.isascii() else lowered.translate(None, _ASCII)
    hits: list[tuple[int, float]] = []
    for weight, needle, shape in _CUES:
        if (needle.isascii() or needle.strip() in others) and (needle not in _PLAIN_PHRASES or needle in words):
            at = -1
            while (at := lowered.find(needle, at + 1)) >= 0:
                is_lower_case_e = needle == _PYTEST_SAYS and block.startswith(needle, at)
                if not is_lower_case_e and shape.match(lowered, at) and not _is_denied(lowered, at):
                    # A cue may start with the previous line's newline, so its line is found from its second byte.
                    hits.append((at + 1, weight))
    found: dict[int, float] = {}
    line = counted = 0
    for at, weight in sorted(hits):
        line, counted = line + lowered.count(b"\n", counted, at), at
        found[line] = max(weight, found.get(line, 0.0))
    return found


def _is_denied(lowered: bytes, at: int) -> bool:
    return bool(_NONE_BEFORE.search(lowered, at - len("without "), at) or _NONE_AFTER.match(lowered, at, at + 40))


def is_verdict(message: str) -> bool:
    """Whether a line says that a command failed, without saying why."""
    return bool(_EXITED.search(message[-HEAD:]) or _MAKE_STOPPED.match(message, 0, HEAD))


def severity(message: str, cue: float, *, strict: bool) -> float:
    """A cue's weight, adjusted for the rest of its line. With `strict`, a compiler warning counts as a failure."""
    message = message[:HEAD]
    if _CALM.match(message) and not message.endswith(" FAILED"):
        return 0.0
    if (warning := _WARNS.search(message)) and not _ERRS.search(message, 0, warning.start()):
        return FAILURE if strict and "arning:" in message else WARNING
    return FAILURE if _REPORTS.search(message) else cue
