"""What a sentence or an item is by its own words, whatever heading it stands under."""

import re
from collections.abc import Mapping

from cogc.handoffs.outline import Node
from cogc.language.statements import is_rule
from cogc.text.paths import paths

_OPENING = r"(?:^|[:;—(] ?|, (?:but |and |so )?)"
# A report also describes ("the job never ran"), so a bare "never" or "always" counts only where an order would start.
_PROHIBITION = re.compile(
    rf"\b(?:must(?: not|n't| never)|shall not|should never)\b|"
    rf"{_OPENING}(?:do not|don't|never(?! \w+(?:ed|s)\b))\s|禁止|不得|不要",
    re.IGNORECASE,
)
# In a report, "must" states a requirement on the code whoever the subject is; "must have been" is only a guess.
_OBLIGATION = re.compile(r"\b(?:must|shall)\b(?!-| have been)|必须", re.IGNORECASE)
_STANDING = re.compile(rf"{_OPENING}(?:always|make sure|avoid|leave)\s", re.IGNORECASE)
_NULL = re.compile(r"(?<![\w-])(?:[Nn]ull(?:able|s)?|NULL|nil|undefined)\b|`None`|(?<=[a-z] )None\b")
_NULL_RULE = re.compile(
    r"\b(?:if|when|must|should|may|can be|treat\w*|returns?|defaults?|falls? back|means|omit\w*|never)\b", re.IGNORECASE
)
# Words this many characters apart are taken to be in one clause.
_NEAR = 50
# Verbs that ask for a change. Those that as often open a description ("Return type", "Test results") are not here.
_CHANGE_VERB = (
    "(?:add|build|bump|change|configure|convert|create|define|delete|deprecate|disable|drop|enable|expose|extend|"
    "extract|fix|implement|introduce|migrate|modify|move|persist|refactor|register|remove|rename|replace|rewrite|"
    "split|swap|switch|update|upgrade|wire|wrap|write)"
)
_ORDER = re.compile(
    r"(?:[\d.]++\)? )?(?:(?:please|first|second|next|then|also|finally|lastly|after that),? )?"
    rf"(?:{_CHANGE_VERB} (?!is |was |of )|(?:we|you|someone|the (?:implementer|developer|next \w++))"
    r"(?: will|'ll)? (?:still |also |then )?(?:needs? to|should|ha(?:ve|s) to) )",
    re.IGNORECASE,
)
_NEEDED = re.compile(r"\b(?:needs?|ha(?:s|ve)) (?:to be \w++(?<=ed)|updating|changing|fixing)\b")
_TODO = re.compile(r"(?:^\W*+|[.;] )(?:TODO|FIXME|Action item|ACTION)(?:\(\w++\))?: ")
_FINISHED = re.compile(r"\W*+(?:done|completed?|finished)|[✅✓✔]", re.IGNORECASE)
_STRUCK = re.compile(r"~~[^~]++~~(?: \(|$)")
_OPTIONAL = re.compile(r"\b(?:optional|nice.to.have|stretch)\b", re.IGNORECASE)
_SETTLED = re.compile(r"\?\W{1,6}(?:resolved|answered|settled)\b", re.IGNORECASE)
_FAILED_TEST = re.compile(r"\W*+(?:FAIL(?:ED)?:?|ERROR|not ok) \S")
_NOTHING = re.compile(r"\W*+(?:none|n/a|nothing|no \w++)(?: (?:found|identified|detected|known))?\W*+", re.IGNORECASE)
_FAILURE = re.compile(r"[❌✗✘⚠]|\b(?:FAIL\w*+|BUG|CRITICAL|IMPORTANT|WARNING|[Rr]oot cause|[Bb]locker)\b")
_CHANGE = re.compile(
    r"\W{0,4}(create|add|new|modif|updat|edit|chang|extend|delet|remov|renam|mov)(?:e|y|e?d|ied|s)?\b", re.IGNORECASE
)
_ACTIONS = {"create": "create", "new": "create", "delet": "delete", "renam": "rename", "mov": "rename"}
_TEST_FILE = re.compile(r"(?:\b|_)(?:tests?|specs?)(?:\b|_)|[a-z]Tests?\.")
_COUNT = re.compile(r"(?<![\d.])\d++ (?:tests? )?(?:pass|fail)|\b(?:tests run|passed|failed): \d", re.IGNORECASE)
_DIFFSTAT = re.compile(r" \| ++\d++ [+-]++$", re.MULTILINE)
_RUNNERS = r"(?:npm|pnpm|yarn|bunx?|npx|uv|poetry|python3?|go|cargo|mvnw?|gradlew?|make|dotnet|swift|mix|bundle|deno)"
_TESTERS, _BUILDERS = r"(?:pytest|jest|vitest|rspec|tox|phpunit|ctest)", r"(?:tsc|mypy|javac|cmake)"
_COMMAND = re.compile(rf"(?:cd \S++ && )?(?:\./)?(?:{_RUNNERS} |(?:{_TESTERS}|{_BUILDERS})(?: |$))")
_MOVE = re.compile(r"cd \S++")
_TESTS = re.compile(rf"\b(?:test|unittest|verify|{_TESTERS})\b")
_BUILDS = re.compile(rf"\b(?:build|compile\w*+|typecheck|package|assemble|{_BUILDERS})\b")
_CODE_SPAN = re.compile(r"`([^`]++)`")
_LEVEL = r"(critical|blocker|severe|high|medium|moderate|med|low|minor|negligible)"
_RATING = re.compile(
    rf"(?:^\W*+|[(\[]|[—–:-] |\b(?:severity|rated|rating|impact|risk)\W{{1,3}}(?:is )?){_LEVEL}"
    r"(?=\s?(?:[)\]:;,.—–(]|- |$|risks?\b|severity|impact|priority))",
    re.IGNORECASE,
)
_RATING_NAMES = ("severity", "rating", "level", "risk level", "impact", "priority", "risk")
_HIGH = ("critical", "blocker", "severe", "high")
_PERCENT = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d++)?) ?(%|/ ?100\b|/ ?10\b)|(?<![\d.])(0\.\d++|1\.0)\b")
# A smaller number with no unit may be a mark out of 5 or 10.
_BARE_PERCENT = re.compile(r"[2-9]\d|100")


def sentence_cue(sentence: str) -> str | None:
    """Which of a field's `finds` a sentence answers to, if any."""
    if sentence.endswith("?"):
        return None
    if _TODO.search(sentence):
        return "open_tasks"
    null = _NULL.search(sentence)
    if null and _NULL_RULE.search(sentence, max(0, null.start() - _NEAR), null.end() + _NEAR):
        return "null_rules"
    prose = _CODE_SPAN.sub("x", sentence)
    if forbids := _PROHIBITION.search(prose):
        # Further in, it qualifies a sentence that is about something else.
        return "prohibitions" if forbids.start() <= _NEAR else "rules"
    if _OBLIGATION.search(prose) or (_STANDING.search(prose) and is_rule(sentence)):
        return "rules"
    return "test_results" if is_result(sentence) else None


def is_order(text: str) -> bool:
    """Whether a text asks for a change, as "2. Add an index" and "We need to retry" do."""
    # An arrow makes it a flow that is described, not asked for.
    return bool(_ORDER.match(text) or _NEEDED.search(text)) and "→" not in text


def is_finished(node: Node) -> bool:
    """Whether a task is struck through, has the status done, or heads checkboxes that are all ticked."""
    boxes = [each.done for each in node.walk() if each.done is not None] if node.kind == "heading" else []
    if _STRUCK.match(node.text):
        return True
    return all(boxes) if boxes else _FINISHED.fullmatch(node.cells.get("status", "")) is not None


def is_optional(title: str) -> bool:
    return _OPTIONAL.search(title) is not None


def is_settled(text: str) -> bool:
    """Whether a text is a question with its answer."""
    return _SETTLED.search(text) is not None


def run_lines(output: str) -> list[str]:
    """The lines of a test run's output that count its tests, then those that name a failed one."""
    lines = [line.strip("= ") for line in output.split("\n")]
    counts = [line for line in lines if is_result(line)]
    return counts and counts + [line for line in lines if _FAILED_TEST.match(line)]


def is_nothing(text: str) -> bool:
    """Whether a text says only that there is nothing to report."""
    return _NOTHING.fullmatch(text) is not None


def is_failure(text: str) -> bool:
    return _FAILURE.search(text) is not None


def item_cue(node: Node) -> str | None:
    """Which of a field's `finds` a whole item answers to, if any."""
    if node.done is not None:
        return "done_tasks" if node.done else "open_tasks"
    if node.kind not in ("item", "row") or not (found := paths(node.text)):
        return None
    counts_tests = is_result(node.text) or any(cell.isdigit() for cell in node.cells.values())
    if _TEST_FILE.search(found[0]) and node.text.lstrip("`").startswith(found[0]) and counts_tests:
        return "test_files"
    verb = _CHANGE.match(node.text)
    return "changed_files" if verb and node.text[verb.end() :].lstrip(":` ").startswith(found[0]) else None


def is_result(text: str) -> bool:
    """Whether a text counts tests that passed or failed."""
    return _COUNT.search(text) is not None


def is_diffstat(code: str) -> bool:
    return _DIFFSTAT.search(code) is not None


def without_commands(text: str) -> str:
    """A text less its code spans of several words, whose paths are arguments and not files to work on."""
    return _CODE_SPAN.sub(lambda span: "" if " " in span[1] else span[0], text)


def commands(node: Node) -> list[tuple[str, str]]:
    """The build and test commands in a block, each with its cue."""
    lines = node.text.split("\n") if node.kind == "code" else _CODE_SPAN.findall(node.text)
    found = [line for each in lines if _COMMAND.match(line := each.strip().removeprefix("$ "))]
    kinds = (("test_commands", _TESTS), ("build_commands", _BUILDS))
    cues = [next((cue for cue, pattern in kinds if pattern.search(line)), "") for line in found]
    # A command may only work from the folder that its block moves to.
    move = next((f"{line}\n" for line in lines[:2] if node.kind == "code" and _MOVE.fullmatch(line)), "")
    return [(cue, move + line) for cue, line in zip(cues, found, strict=True) if cue]


def file_action(text: str) -> str:
    """What a text that opens with a verb of change says is done to a file."""
    verb = _CHANGE.match(text)
    return _ACTIONS.get(verb[1].lower(), "modify") if verb else ""


def is_rating(title: str) -> bool:
    """Whether a heading only groups risks, as "High" and "Low risk" do."""
    return len(title.split()) <= 3 and _RATING.match(title) is not None and ":" not in title.rstrip(":")


def is_minor(text: str, attributes: Mapping[str, str]) -> bool:
    """Whether a risk is rated, and below High. One with no rating may be anything, so it is not minor."""
    for said in (*(attributes[name] for name in _RATING_NAMES if name in attributes), text):
        if rating := _RATING.search(said):
            return rating[1].lower() not in _HIGH
    return text.startswith(("🟢", "🟡"))


def percent(text: str) -> int | None:
    """The first share in a text, from "95%", "9/10" or "0.95"."""
    if not (match := _PERCENT.search(text)):
        return int(text) if _BARE_PERCENT.fullmatch(text) else None
    scale = 100 if match[3] else 10 if match[2].endswith("10") else 1
    return round(float(match[1] or match[3]) * scale)
