"""Secrets in files that no person named: which files to skip, and which values to mask in the others.

A model must be able to edit what it is shown, so this masks less than `text.secrets.redact`: only a value in an
issuer's format, a private key, or a literal that is assigned to the name of a credential. Every line is kept.
"""

import re
import string
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from cogc.readers.code.recognise import is_program, suffix
from cogc.readers.code.roles import role_of
from cogc.text.secrets import (
    DESCRIPTION,
    ISSUED,
    KINDS_OF_KEY,
    PLACEHOLDER,
    PRIVATE_KEY,
    Span,
    in_commands,
    in_urls,
    is_random,
    is_varied,
    masked,
)
from cogc.text.words import words

# Files that exist to hold credentials, by the end of their path.
_SECRET_PATH = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[.-][^/]*+)? | \.envrc | \.dev\.vars | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf
      | \.git-credentials | \.?(?:credentials|secrets?|passwords)(?:\.(?:json|ya?ml|toml|ini|txt|csv|properties))?
      | id_(?:rsa|dsa|ecdsa|ed25519) | \.htpasswd | \.docker/config\.json | \.kube/config | kubeconfig | \.vault-token
      | (?:client_secret|service[-_]account)[\w-]*+\.json | cookies\.txt | \.[a-z]++_history
    )\Z | \.(?:env|key|p12|pfx|ppk|jks|keystore|tfvars(?:\.json)?|tfstate(?:\.backup)?)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
# A file such as `.env.example` documents the settings and holds no real values.
_EXAMPLES = (".example", ".sample", ".template", ".dist")
# The suffixes of shell scripts, in which a value needs no quotation marks.
_SHELLS = ("sh", "bash", "zsh")
# The suffixes of languages in which only tests are written.
_TEST_LANGUAGES = ("feature", "robot", "bats")

# The words that name a credential. _CHOSEN ones may have a value that a person chose, _GENERATED ones a random one.
_CHOSEN = ("password", "passwd", "passphrase", "pass", "pwd", "secret")
# Of those, the ones that often name other things: a test's outcome, a folder, a resource of Kubernetes.
_AMBIGUOUS = ("pass", "pwd", "secret")
# Words that only end like one of them.
_OTHER_WORDS = ("bypass", "compass", "askpass", "lowpass", "highpass", "bandpass", "multipass", "overpass")
_GENERATED = re.compile(rb"token|auth|credentials?|bearer|basic|key(?:data)?")
# Words that may follow those above, as in `DB_PASSWORD_PROD`. With another, as in `PASSWORD_FILE`, it is no credential.
_QUALIFIERS = ("prod", "production", "live", "staging", "dev", "old", "new", "value", "base", "key")
# The end of a name, and its value. The `weak` separators, such as a space, also occur where nothing is assigned.
_ASSIGNMENT = re.compile(
    r"""(?P<name>[\w.-]{1,40}+)
    (?: ["'\\\[\]*]{0,2} (?:[ \t]?:[ ]?&?\w{1,20}[ ] | [ ]string)? [ \t]{0,40}     # the name's end, and a type
        (?: := | => | :- | \|\| | \?\? | [=:](?![=:]) ) (?:\*\*[ ])? [ \t]{0,40}
        (?: \(?\r?\n[ \t]{0,40}(?=["'][^\s"']++["'](?![ ]?:)) )?                   # a value on the next line
      | (?:</key>\s{0,40}<string)?>(?=[^<\s]{1,200}+</) | "[ ]value= | \r?\n[ ]{1,40}value:[ ]
      | (?P<weak>["'],[ ]?(?=["']) | \((?=["']) | [ ](?:is:?[ ])?) )
    (?: [bru]?(?P<quote>\\?["'] | `) (?P<quoted>[^\s"'`\\+,.;)][^\n"'`\\]*+) (?P=quote)
      | (?P<bare>[^\s"'`<>,;&\\()\[\]{}]++)(?P<call>[(\[])? )""",
    re.VERBOSE,
)
_NAME_LETTERS = string.ascii_letters + string.digits + "_.-"
_BASE64 = string.ascii_letters + string.digits + "+/_-"
# A generated secret is a run of at least 20 base64 characters. _MARKS translates each such character to "x", so that a
# search for _RUN finds the runs, many times faster than a regular expression.
_RUN = b"x" * 20
_MARKS = bytes(ord("x" if chr(byte) in _BASE64 else " ") for byte in range(256))
_UNSPACED = re.compile(r"\S*+")
_STRING_END = re.compile(r"""["'][,;)\]]""")
_DOTTED = re.compile(r"\.[\w.-]++")
_LINE_OF_KEY = re.compile(r"(?:(?<=\\n)|(?<![A-Za-z\d+/\\]))[A-Za-z\d+/]{20,}+=*+")
# The most characters between a name and its value, or between two lines of a key.
_REACH = 100
_SIGNS_OF_A_FIXTURE = ("1234", "abcd", "fake", "test", "mock", "dummy")


class _Assignment(NamedTuple):
    name: str
    value: str
    is_quoted: bool
    is_weak: bool
    # Whether it is a line of its own in a file of settings.
    is_setting: bool


def is_secret_file(path: str, text: str) -> bool:
    """Whether a file exists to hold credentials, by its name, or because it opens with a private key."""
    if _SECRET_PATH.search(path):
        return not path.lower().endswith(_EXAMPLES)
    # A certificate may come before its key.
    return bool((PRIVATE_KEY.search if path.endswith(".pem") else PRIVATE_KEY.match)(text))


def mask_secrets(path: str, text: str) -> tuple[str, int]:
    """A file's text with `[redacted]` for each secret's value, and how many there were.

    Passwords in a test's code are made up, so there only private keys and real-looking issued tokens are masked. Any
    other file among tests is masked as settings are, since it may be for a real server, as in `deploy/testing/`.
    `path` is relative to the project's top, so that a parent folder named `tests` does not make every file a test.
    """
    data, role = text.encode("latin-1", "replace"), role_of(path, text)
    if role == "test" and not (is_program(path) or suffix(path) in _TEST_LANGUAGES):
        role = "config"
    runs = list(_long_runs(data))
    if role == "test":
        values = [(start, end) for start, end in _issued(text, runs) if not _is_fixture(text[start:end])]
    else:
        values = [*_issued(text, runs), *in_urls(text), *_assigned(path, role, text, _names(data.lower(), runs))]
    keys = list(_private_keys(text)) if runs else []
    text, count = masked(text, chain(values, *keys))
    return text, count - sum(len(lines) - 1 for lines in keys)


def _long_runs(data: bytes) -> Iterator[Span]:
    marks, end = data.translate(_MARKS) + b" ", 0
    while (start := marks.find(_RUN, end)) >= 0:
        end = marks.find(b" ", start)
        # A number is no secret. Nor is a name or a ruled line, which has punctuation, no digit and only one case.
        run = data[start:end]
        if run.isalpha() or 0 < len(run.translate(None, b"0123456789")) < len(run) or run.lower() != run != run.upper():
            yield start, end


def _issued(text: str, runs: list[Span]) -> Iterator[Span]:
    done = 0
    for start, end in runs:
        if end > done:
            # A run of base64 characters stops at a dot, but a token may contain dots. So the search also covers a
            # prefix such as "ya29." before the run, and any dotted parts after it, as in a JSON web token.
            rest = _DOTTED.match(text, end)
            start, done = max(done, start - len("ya29.")), rest.end() if rest else end
            for token in ISSUED.finditer(text, start, done):
                # A stand-in looks like words both at its end and as a whole. By chance a real token may in one way.
                if "EXAMPLE" not in token[0] and (is_varied(token[0][-len(_RUN) :]) or is_varied(token[0])):
                    yield token.span()


def _is_fixture(token: str) -> bool:
    """Whether a token in a test was plainly typed by hand, or is a JSON web token, which anyone can sign."""
    return token.startswith("eyJ") or any(sign in token.lower() for sign in _SIGNS_OF_A_FIXTURE)


def _private_keys(text: str) -> Iterator[list[Span]]:
    """The lines of base64 under each header. Code that only mentions a header has none."""
    for key in PRIVATE_KEY.finditer(text):
        lines: list[Span] = []
        end = text.index("-----", key.start() + 1)
        for line in _LINE_OF_KEY.finditer(text, end, key.end()):
            if line.start() - end > _REACH:
                break
            if is_random(line[0]) or lines:
                lines.append(line.span())
                end = line.end()
        if lines:
            yield lines


def _assigned(path: str, role: str, text: str, names: Iterable[int]) -> Iterator[Span]:
    """Passwords in commands, and values that are assigned to the name of a credential."""
    needs_quotes = is_program(path) and suffix(path) not in _SHELLS
    yield from _in_commands(text)
    done = 0
    for at in sorted(names):
        if at < done or not (found := _ASSIGNMENT.match(text, at)):
            continue
        start, end = found.span("quoted" if found["quoted"] else "bare")
        if found["bare"] and end - start > _REACH:
            # Skip the names inside a long value, or each would scan the rest of it again.
            done = end
        if found["call"]:
            continue
        before = text[max(0, at - _REACH) : at].rpartition("\n")[2]
        prefix = before.rstrip(_NAME_LETTERS)
        is_setting = role == "config" and not prefix.strip(" \t-") and not found["weak"]
        if found["bare"] and needs_quotes and not (_is_in_string_or_comment(prefix) and _has_digit(found["bare"])):
            continue
        if found["bare"] and is_setting and (rest := _UNSPACED.match(text, end)):
            # In a settings file the value runs to the next white space, whatever its punctuation.
            end += len(rest[0].rstrip(",;"))
        name = before[len(prefix) :] + found["name"]
        if _is_credential(_Assignment(name, text[start:end], bool(found["quoted"]), bool(found["weak"]), is_setting)):
            yield start, end


def _is_in_string_or_comment(line: str) -> bool:
    """Whether the start of a line of code leaves a string open, or is a comment."""
    return any(line.count(quote) % 2 for quote in "\"'") or line.lstrip().startswith(("#", "//", "*"))


def _names(lowered: bytes, runs: list[Span]) -> Iterator[int]:
    """The offsets of possible credential names: any `_CHOSEN` word, and a `_GENERATED` word just before a long run."""
    for word in (b"pass", b"pwd", b"secret"):
        at = -1
        while (at := lowered.find(word, at + 1)) >= 0:
            yield at
    for start, _ in runs:
        yield from (word.start() for word in _GENERATED.finditer(lowered, max(0, start - _REACH // 2), start))


def _is_credential(found: _Assignment) -> bool:
    value, name = found.value, words(found.name.rstrip(string.digits))
    if PLACEHOLDER.match(value) or "://" in value or "EXAMPLE" in value or "..." in value or _is_reference(value):
        return False
    while len(name) > 1 and name[-1] in _QUALIFIERS and (name[-1] != "key" or name[-2] in _CHOSEN):
        name.pop()
    whole = "".join(name)
    is_generated = len(value) >= len(_RUN) and is_random(value) and set(value) <= set(_BASE64 + "=.~:")
    # On its own, "pass" is the verb or a test's "PASS:", unless it is a setting or is assigned a string.
    is_assigned = (found.is_setting and found.name.islower()) or (found.is_quoted and not found.is_weak)
    if (whole == "pass" and not is_assigned) or whole.endswith(_OTHER_WORDS):
        return False
    if whole.endswith(_CHOSEN):
        return is_generated or _is_password(found, "pass" if whole.endswith("pass") else name[-1])
    if whole.endswith("key") and not whole.removesuffix("key").endswith(KINDS_OF_KEY):
        is_hash = set(value) <= set(string.hexdigits + "-")
        return is_generated and not (is_hash or found.is_weak or "pub" in whole or ":" in value)
    return is_generated and any(word.end() == len(whole) for word in _GENERATED.finditer(whole.encode()))


def _is_password(found: _Assignment, last_word: str) -> bool:
    """Whether a value that need not look random is a password, and not a path, a label or the name of a resource."""
    value, is_variable = found.value, found.name.isupper()
    if len(value) < 6 or value.startswith(("/", "./", "~", "-", "*")) or not value.isprintable():
        return False
    if last_word == "pass" and "/" in value and "." in value:
        return False  # A file, as in `FIRST_PASS=out/pass1.log`.
    if _has_digit(value) and " " not in value and any(map(str.isalpha, value)):
        is_resource = last_word in _AMBIGUOUS and not is_variable and value.islower() and "-" in value
        is_option = found.name.startswith("--")
        return not is_resource and (not found.is_weak or is_variable or is_option or found.is_quoted)
    # Without a digit it could be a type, a label or a message, so the name and the layout must leave no doubt.
    is_one_literal = found.is_quoted and " " not in value and "-" not in value
    is_certain = is_variable or (last_word not in _AMBIGUOUS and (found.is_setting or is_one_literal))
    if found.is_weak or not is_certain:
        return False
    is_label = not value.isascii() or (value.isalpha() and value.istitle()) or (" " in value and not value.islower())
    is_key = value.replace(".", "_").isidentifier() and not value.isalpha()
    is_said_of_it = any(word.startswith(_CHOSEN) or word == "must" for word in words(value))
    return not (is_label or is_key or is_said_of_it or DESCRIPTION.fullmatch(value))


def _in_commands(text: str) -> Iterator[Span]:
    """Passwords that are written out in a command. A variable, a format's field or a word such as "token" is none."""
    for start, end in in_commands(text):
        # The command may be a string in a program, and what follows its closing quotation mark is code.
        value = _STRING_END.split(text[start:end], 1)[0]
        if _has_digit(value):
            is_password = not value.startswith(("$", "+", ".$", "#{", "%["))
        else:
            # With no user named, "-print" after a folder called mysql is some other program's option.
            before = text[max(0, start - _REACH) : start].rpartition("\n")[2]
            is_option = before.endswith("-p") and "-u" not in before
            names_one = any(word in value.lower() for word in (*_CHOSEN, "token", "key"))
            is_code = value.startswith("+") or not set(value).isdisjoint("$%({") or _is_reference(value)
            is_password = bool(value) and not (is_option or names_one or is_code)
        if is_password:
            yield start, start + len(value)


def _is_reference(value: str) -> bool:
    """Whether a value names a variable, as `DB_PASSWORD_2` and `process.env.TOKEN` do."""
    last = value.rpartition(".")[2].rstrip("!")
    return last.isidentifier() and last.isupper() and "_" in last


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
