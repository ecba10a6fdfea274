"""The wording of a stage's report: orders, validating commands, ratings, statuses and the names of columns."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from cogc.language.failures import is_test_summary
from cogc.language.statements import binding
from cogc.text.paths import paths
from cogc.text.strings import word_set
from cogc.text.words import words

# The names that reports give to a table's column, or to a labelled line under an item.
COLUMNS = {
    "id": ("id", "#", "no", "no.", "step"),
    "action": ("action", "task", "work item", "what", "change", "description", "item", "requirement"),
    "file": ("file", "path", "files", "file path", "location", "where", "test file"),
    "example": ("example", "example file", "reference"),
    "lines": ("lines", "line", "target lines", "line range"),
    "constraint": ("constraint", "rule", "must not", "do not", "don't", "description"),
    "reason": ("reason", "why", "rationale", "because"),
    "operation": ("action", "operation", "type", "change type", "status", "task", "recommendation", "what to do"),
    "net": ("net lines", "net", "lines changed", "+/-", "delta", "loc"),
    "status": ("status", "result", "state", "met", "done", "verified"),
    "rating": ("severity", "rating", "level", "risk level", "impact", "priority", "risk"),
    "tests": ("tests", "count", "total", "cases", "test count"),
    "passing": ("passing", "passed", "pass", "✅", "✓"),
    "failing": ("failing", "failed", "fail", "❌", "✗"),
}
# These labels are removed from a detail, since they only repeat the name of its record key.
PLAIN_LABELS = ("details", "changes", "reason", "why")
# A cell of these columns reads as well without its column's name.
PLAIN_COLUMNS = ("", "command", "result", "notes", "description", "details")
# Words that are ignored when headings are matched. The usual stop words would also drop "not" and "no", which matter.
HEADING_FILLER = frozenset({"a", "an", "and", "the", "of", "for", "to", "in", "on", "s", "this", "during", "list"})
FIX_LABELS = (
    "fix",
    "the fix",
    "suggested fix",
    "proposed fix",
    "fix needed",
    "fix required",
    "solution",
    "change",
    "remedy",
    "required change",
    "changes required",
)
# Numbered sections are tasks if the report's title has a word of `PLAN_TITLES`, or their parent heading ends in a word
# of `CHANGE_TITLES`.
PLAN_TITLES, CHANGE_TITLES = {"plan", "spec", "specification"}, {"changes", "implementation", "fixes", "modifications"}
CONFIDENCE_LABELS = ("=confidence", "confidence level", "confidence score", "overall confidence")
GAP_LABELS = ("=gap", "missing context", "missing information", "context needed")

CODE_SPAN = re.compile(r"`([^`]++)`")
TODO = re.compile(r"(?:^\W*+|[.;] )(?:TODO|FIXME|Action item|ACTION)(?:\(\w++\))?: ")
FINISHED = re.compile(r"\W*+(?:done|completed?|finished|pass(?:ed)?)|[✅✓✔]", re.IGNORECASE)
NOT_STARTED = re.compile(r"\W*+(?:to[ -]?do|not started|in progress)", re.IGNORECASE)
NOTHING = re.compile(
    r"(?i)\W*+(?:(?:none|n/a|nothing|no(?: \w++)?)(?: (?:found|identified|detected|known|needed|required))?"
    r"|no (?:further |other |follow-up )?(?:tasks?|actions?|work) (?:needed|required))\W*+"
)
REASON = re.compile(r",? because | (?:[Rr]eason|[Ww]hy): ")
REFERS_BACK = re.compile(r"(?:Its?|They|Their|This|That|These|Those)\b")
DANGLING = re.compile(
    r"^(?:It|They|This|That|These|Those) (?:is|are|was|were|will|should|must|needs?|has|have|does|can)\b"
    r"|^(?!After )\w++ (?:it|them|this|that)(?:[.,]|$| (?:to|in|from|so|too|there)\b)"
    r"|\b(?:[Ss]ee|[Aa]s|[Tt]he|described|shown|noted|mentioned) (?:above|below)\b(?! \d)"
)
OWN_CONFIDENCE = re.compile(r"\bI(?: am|'m) (?:\w++ ){0,2}(\d{1,3}%) (?:confident|sure|certain)\b")
NUMBERING = re.compile(
    r"\[?((?i:task|step|phase|milestone|fix|change) \d[\w.]{0,12}?|"
    r"[A-Z]\d{3}|[A-Z]{1,6}-?\d{1,4}[a-z]?(?=[\]:.)]| [A-Z\[—–-])|\d++(?:\.\d++)++|\d++(?=[.)]))"
    r"\]?(?:[:.)]|\s[—–-])?\s++(?=\S)"
)
TEST_COUNTS = {
    "tests": re.compile(r"(?<!\d)(\d{1,9}) (?:new |unit |integration )?(?:tests?|cases?|specs?)\b|\d/(\d{1,9}) pass"),
    "passing": re.compile(r"(?<![\d/])(\d{1,9})(?:(?:/\d++)? (?:tests? )?pass| tests?, all pass)"),
    "failing": re.compile(r"(?<!\d)(\d{1,9}) (?:tests? )?fail"),
}
TEST_FILE = re.compile(r"(?:\b|_)(?:tests?|specs?)(?:\b|_)|[a-z]Tests?\.")
STATUSES = {
    "fail": re.compile(r"[❌✗✘]|\b(?:FAIL(?:ED)?|NOT MET)\b|^(?i:no|fail(?:ed)?|not met)$"),
    "partial": re.compile(r"⚠|\bPARTIAL\b"),
    "open": re.compile(r"\b(?:SKIP(?:PED)?|BLOCKED|NOT RUN)\b"),
    "pass": re.compile(r"[✅✓✔]|\b(?:PASS(?:ED)?|DONE|MET)\b|^(?i:yes|pass(?:ed)?|done|met|ok)$"),
}
_UNTOUCHED = re.compile(
    r"(?i)\b(?:read.only ref|reference only|no changes?\b|unchanged|untouched|not (?:modified|created|changed))"
)
UNTESTED = re.compile(
    r"(?i)(?:\bnot|n't|\bnever|\bunable to) (?:been |be |yet )?(?:exercised?|test(?:ed)?|verif(?:y|ied)|covered)\b"
    r"|\b(?:untested|unverified|has no tests?|(?:was|were|could|did) not (?:be )?run)\b"
)
UNFINISHED = re.compile(
    r"(?i)(?:\bnot|n't) (?:been |yet )?(?:done|finished|fixed|implemented|addressed|resolved)\b"
    r"|\b(?:still|remains?|left) (?:fail|open|broken|unresolved|needs|to (?:do|be))"
    r"|\b(?:open|outstanding) (?:item|issue)"
    r"|(?:^|: )(?:open|outstanding|unresolved|blocked|pending|skipped|deferred)(?:$|[:;])"
)

# Verbs that ask for a change. Those that as often open a description ("Return type", "Test results") are not here.
_CHANGE_VERB = (
    "(?:add|append|build|bump|change|configure|convert|create|define|delete|deprecate|disable|drop|enable|expose|"
    "extend|extract|fix|implement|insert|introduce|migrate|modify|move|persist|put|refactor|register|remove|rename|"
    "replace|rewrite|split|swap|switch|update|upgrade|wire|wrap|write)"
)
_ORDER = re.compile(
    r"(?:[A-Z]{0,2}[\d.]++\)? )?(?:(?:please|first|second|next|then|also|finally|lastly|after that),? |in \S++, )?"
    rf"(?:{_CHANGE_VERB} (?!is |was |of |\w++: )|(?:we|you|someone|the (?:implementer|developer|next \w++))"
    r"(?: will|'ll)? (?:still |also |then )?(?:needs? to|should|ha(?:ve|s) to) )",
    re.IGNORECASE,
)
_NEEDED = re.compile(
    r"\b(?:needs?|ha(?:s|ve)) (?:to be \w++(?<=ed)|updating|changing|fixing)\b|^The fix (?:is|requires) "
)
_NEEDS_CHANGE = re.compile(
    r"(?<!\b[Nn]o )\bfiles? (?:that )?(?:needs? |requires? |to )(?:modif|chang|edit|updat)\w*+(?::| is)"
    r"|\b[Nn]ew files?:? `"
    r"|\b(?:[Oo]nly|[Tt]he) (?:\w++ ){0,3}?(?:change|fix|edit) (?:required |needed )?(?:is|belongs|goes) in "
)
_OPERATION = re.compile(
    r"\W{0,4}(create|add|new|modif|updat|edit|chang|extend|delet|remov|renam|mov)(?:e|y|e?d|ied|s)?\b", re.IGNORECASE
)
# "Add" and "remove" are passed on as they are, since beside a path they may mean the file or something in it.
_OPERATIONS = {"add": "add", "remov": "remove", "delet": "delete", "renam": "rename", "mov": "rename"}
# If only these words stand between a verb and its path, the verb's object is the file itself.
_THE_FILE = word_set("a an the this these following new old legacy obsolete unused file files")
# After one of these, a file is the place of the change, as in "Delete the flag from these files".
_PLACES = word_set("in inside within from to into of for on at across")
_MARKED = re.compile(r"[(\[](?i:(new|created?|modif(?:y|ied)|deleted?|renamed?)(?: file)?)[)\]]|\b(NEW|MODIFIED)\b")
# Matches the text just before the file that a task works on: the task's verb, or a word such as "in" or "to".
_BEFORE_TARGET = re.compile(r"(?:^(?:\[\w++\] )*+(?:\w++:? )?|\b(?:in|to|into|at|inside|file) |[—–] )`?$")
# After one of these words, a file is an example, a source or something to leave alone.
_NOT_A_TARGET = re.compile(
    r"(?i)\b(?:like|as|see|follow\w*+|mirror\w*+|model+ed|pattern|example|similar|"
    r"match\w*+|existing|against|without|not|never|keep|leave|run|read|check|verify|ensure|"
    r"confirm|compare|copy|reuse|use|using|used|defined)\b"
)

_RUNNER = (
    "(?:npm|pnpm|yarn|bunx?|npx|uvx?|poetry|python3?|go|cargo|mvnw?|gradlew?|make|just|bazel|dotnet|swift|mix|bundle|"
    "deno|composer|rake|flutter|xcodebuild|mise|task|hatch|pdm|pixi|nx|turbo|sbt|stack|cabal|zig|[a-z]++(?= run ))"
)
_TESTER, _BUILDER = "(?:pytest|jest|vitest|rspec|tox|nox|phpunit|ctest|playwright)", "(?:tsc|mypy|pyright|javac|cmake)"
_LINTER = "(?:ruff|eslint|flake8|golangci-lint|shellcheck|rubocop)"
_COMMAND = re.compile(
    rf"(?:cd \S++ && )?(?:[A-Z_]++=\S*+ )*+"
    rf"(?:(?:\./)?{_RUNNER} |(?:{_TESTER}|{_BUILDER}|{_LINTER})(?: |$)|(?:\./|(?:ba)?sh )\S++(?<=\.sh))"
)
_PURPOSES = {
    "test": re.compile(rf"\b(?:tests?|unittest|verify|e2e|{_TESTER})\b"),
    "build": re.compile(rf"\b(?:build|compile\w*+|typecheck|package|assemble|{_BUILDER})\b"),
    "check": re.compile(rf"\b(?:lint\w*+|check|vet|clippy|validate|ci|{_LINTER})\b"),
}
_INSTALLS = re.compile(r"\S++ (?:pip )?(?:install|add|get|i|ci)\b")

_NULL = re.compile(r"(?<![\w-])(?:[Nn]ull(?:able|s)?|NULL|nil|undefined)\b|`None`|(?<=[a-z] )None\b")
_NULL_RULE = re.compile(
    r"(?i)\b(?:if|when|must|should|may|can be|treat\w*|defaults?|falls? back|means|omit\w*|never)\b"
)
# The most words in a reference to a heading, such as "see the error handling".
_LONGEST_REFERENCE = 6
# A word of `_NULL_RULE` counts only within this many characters of the null, which is about one clause.
_NEAR = 50
# A longer sentence is about something else, and only mentions a null.
_LONGEST_NULL_RULE = 240
_RATING = re.compile(
    r"(?:^\W*+|[(\[]|[—–:-] |\b(?:severity|rated|rating|impact|risk)\W{1,3}(?:is )?)"
    r"(?:(critical|blocker|severe|high)|medium|moderate|med|low|minor|negligible)"
    r"(?=\s?(?:[)\]:;,.—–(]|- |$|risks?\b|severity|impact|priority))",
    re.IGNORECASE,
)
_PERCENT = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d++)?) ?(%|/ ?100\b|/ ?10\b)|(?<![\d.])(0\.\d++|1\.0)\b")


def is_order(text: str) -> bool:
    """Whether a text asks for a change, as "2. Add an index" and "We need to retry" do."""
    return bool(_ORDER.match(text) or _NEEDED.search(text))


def names_a_task(heading: str) -> bool:
    """Whether a heading is an instruction or opens with a name such as "Phase 2". A bare number is not enough."""
    numbered = NUMBERING.match(heading)
    return is_order(heading) or bool(numbered and not numbered[1][0].isdigit())


def is_untouched(text: str) -> bool:
    """Whether all that a text says about its file is that the file stays as it is."""
    asks = any(operation(clause) for part in text.split(" — ") for clause in part.replace(";", ":").split(": "))
    return _UNTOUCHED.search(text) is not None and not asks


def is_fix(label: str) -> bool:
    """Whether a label introduces a fix, as "Fix" and "Suggested fix (narrow)" do."""
    return label.partition(" (")[0].rstrip(":").lower() in FIX_LABELS


def status(text: str) -> str:
    """ "fail", "partial", "open" or "pass" for a text with such a mark, and "" for one with none."""
    return next((name for name, mark in STATUSES.items() if mark.search(text)), "")


def reports_failure(text: str) -> bool:
    """Whether a text has a mark of failure, a warning or a skip, or counts failed tests."""
    count = TEST_COUNTS["failing"].search(text)
    return status(text) not in ("pass", "") or bool(count and int(count[1]))


def heading_references(headings: Sequence[str]) -> dict[str, int]:
    """Each phrase that points at exactly one of these headings, and that heading's index."""
    pairs = [(phrase, number) for number, heading in enumerate(headings) for phrase in _references_to(heading)]
    uses = Counter(phrase for phrase, _ in pairs)
    return {phrase: number for phrase, number in pairs if uses[phrase] == 1}


def _references_to(heading: str) -> set[str]:
    numbered = NUMBERING.match(heading)
    name = " ".join(words(numbered[1] if numbered else ""))
    title = " ".join(words(heading[numbered.end() if numbered else 0 :].partition(":")[0].partition(" (")[0]))
    forms = (
        [f"see {title}", f"see the {title}", f"{title} section", f"{title} above", f"{title} below"] if title else []
    )
    if name[:1].isdigit():
        forms.append(f"section {name}")
    # A short name with a number or a letter, such as "BUG-1" or "Option B", needs no word before it.
    elif name or (len(title.split()) == 2 and len(title.split()[1]) == 1):
        forms.append(name or title)
    if title.startswith("appendix"):
        forms.append(" ".join(title.split()[:2]))
    return set(forms)


def phrases(text: str) -> list[str]:
    """Each run of a few words in a text outside its code, in lower case."""
    said = words(CODE_SPAN.sub("", text).replace("§", " section "))
    return [
        " ".join(said[n : n + size]) for size in range(1, _LONGEST_REFERENCE + 1) for n in range(len(said) - size + 1)
    ]


def operation(text: str) -> str:
    """What a text says is done to a file, by a mark such as "(new)" or by its first word. Empty if it does not say.

    "Delete a.py" deletes the file, but "Delete the retry loop in a.py" modifies it.
    """
    if marked := _MARKED.search(text):
        text = marked[1] or marked[2]
    if not (verb := _OPERATION.match(text)):
        return ""
    if verb[1].lower() in ("create", "new"):
        return "create"
    rest = text[verb.end() :]
    target = words(rest.partition(named[0])[0] if (named := paths(rest)) else rest.partition("(")[0])
    is_the_file = _THE_FILE.issuperset(target) or (target[-1] in ("file", "files") and _PLACES.isdisjoint(target))
    return _OPERATIONS.get(verb[1].lower(), "modify") if is_the_file else "modify"


def changed_file(text: str) -> str:
    """The file that a text names as one to change: "Modify: a.py", "The only change needed is in a.py"."""
    rests = [text[said.end() :].lstrip(":` ") for said in (_OPERATION.match(text), _NEEDS_CHANGE.search(text)) if said]
    return next((path for rest in rests for path in paths(rest)[:1] if rest.startswith(path)), "")


def target_file(task: str) -> str:
    """The file that a task works on, if its words name exactly one as such."""
    task = CODE_SPAN.sub(lambda span: "" if " " in span[1] else span[0], task)
    limit = found.start() if (found := _NOT_A_TARGET.search(task)) else len(task)
    places = {path: task.find(path) for path in paths(task)}
    targets = [path for path, at in places.items() if at <= limit and _BEFORE_TARGET.search(task, max(0, at - 40), at)]
    return targets[0] if len(targets) == 1 else ""


def command_purpose(line: str) -> str:
    """ "test", "build" or "check" for a shell command that validates work, and "" for any other line."""
    line = line.removeprefix("$ ")
    if not _COMMAND.match(line) or _INSTALLS.match(line):
        return ""
    return next((name for name, pattern in _PURPOSES.items() if pattern.search(line.partition(" #")[0])), "")


def is_null_rule(sentence: str) -> bool:
    null = _NULL.search(sentence) if len(sentence) <= _LONGEST_NULL_RULE else None
    return bool(null and _NULL_RULE.search(sentence, max(0, null.start() - _NEAR), null.end() + _NEAR))


def rating(text: str) -> str:
    """The rating of a risk: "high", "minor" for medium or lower, or "" if the text gives none."""
    found = _RATING.search(text)
    return "high" if found and found[1] else "minor" if found or text.startswith(("🟢", "🟡")) else ""


def percent(text: str) -> int | None:
    """The first share in a text, from "95%", "9/10" or "0.95"."""
    if not (match := _PERCENT.search(text)):
        # A bare number counts only from 20 up, since a smaller one may be a mark out of 5 or 10.
        return int(text) if text.isdecimal() and len(text) <= 3 and 20 <= int(text) <= 100 else None
    scale = 100 if match[3] else 10 if match[2].endswith("10") else 1
    return round(float(match[1] or match[3]) * scale)


# The test for each value of a field's `finds` that depends on a sentence's wording. The first that matches decides.
FINDS: Mapping[str, Callable[[str], object]] = {
    "open_tasks": TODO.search,
    "null_rules": is_null_rule,
    "prohibitions": lambda text: binding(text) == "forbids",
    "untested": UNTESTED.search,
    "unfinished": UNFINISHED.search,
    "rules": lambda text: binding(text) == "requires" and not text.endswith(":"),
    "test_results": is_test_summary,
    "checks": lambda text: any(map(command_purpose, CODE_SPAN.findall(text))),
}
