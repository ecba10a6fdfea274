"""Secrets in files that no person named: which files to skip, and which values to mask in the others.

A model must be able to edit what it is shown, so this masks less than `text.secrets.redact`: only a value in an
issuer's format, a private key, or a literal that is assigned to the name of a credential. Every line is kept.
"""

import re
import string
from collections.abc import Iterator
from itertools import chain

from cogc.readers.code.recognise import is_program, suffix
from cogc.readers.code.roles import role_of
from cogc.text.secrets import ISSUED, PLACEHOLDER, PRIVATE_KEY, Span, in_commands, in_urls, is_random, masked

# Files that exist to hold credentials, by the end of their path.
_SECRET_PATH = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[.-][^/]*+)? | \.envrc | \.dev\.vars | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf
      | \.git-credentials | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|properties))? | kubeconfig
      | id_(?:rsa|dsa|ecdsa|ed25519) | \.htpasswd | \.docker/config\.json | \.kube/config
      | (?:client_secret|service[-_]account)[\w-]*+\.json
    )\Z | \.(?:env|key|p12|pfx|ppk|jks|keystore|tfvars|tfstate|tfstate\.backup)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
# A file such as `.env.example` documents the settings and holds no real values.
_EXAMPLES = (".example", ".sample", ".template", ".dist")
# Programs in which a value needs no quotation marks.
_SHELLS = ("sh", "bash", "zsh")

# How the name of a credential ends. A person may choose the first kind, and a machine makes the second.
_CHOSEN = ("password", "passwd", "passphrase", "pass", "pwd", "secret", "secretkey", "secretkeybase")
_GENERATED = re.compile(rb"token|auth|credentials?|bearer|basic|key(?:data)?")
# A key is as often a hash or an id, so one in hexadecimal is a credential only under these names.
_KINDS_OF_KEY = ("api", "access", "app", "private", "master", "signing", "encryption", "license", "secret")
# The end of a name, and its value. A weak link is one that also joins things that are no name and value.
_ASSIGNMENT = re.compile(
    r"""(?P<name>[\w.-]{1,40}+)
    (?: ["'\\\]]{0,2}[ \t]{0,40}(?::[ ]?\w{1,20}[ ])?(?::=|=>|[=:](?![=:]))[ \t]{0,40}
      | >(?=[^<\s]{1,200}+</) | "[ ]value= | [ ]is:?[ ] | \r?\n[ ]{1,40}value:[ ]
      | (?P<weak>["'],[ ]?(?=["']) | [ ]) )
    (?: (?P<quote>\\?["'] | `)(?P<quoted>[^\s"'`\\]++)(?P=quote)
      | (?P<bare>[^\s"'`<>,;&\\()\[\]{}]++)(?![(\[]) )""",
    re.VERBOSE,
)
_BASE64 = string.ascii_letters + string.digits + "+/_-"
# Generated secrets are runs of at least this many letters of base64. They are marked by a table for `bytes.translate`,
# which searches a repository many times faster than a pattern does.
_RUN = b"x" * 20
_MARKS = bytes(ord("x" if chr(byte) in _BASE64 else " ") for byte in range(256))
_DOTTED = re.compile(r"\.[\w.-]++")
_LINE_OF_KEY = re.compile(r"(?:(?<=\\n)|(?<![A-Za-z\d+/\\]))[A-Za-z\d+/]{20,}+=*+")
# The most characters between a name and its value, or between two lines of a key.
_REACH = 100
_SIGNS_OF_A_FIXTURE = ("1234", "abcd", "fake", "test", "mock", "dummy")


def is_secret_file(path: str, text: str) -> bool:
    """Whether a file exists to hold credentials, by its name, or because it opens with a private key."""
    if _SECRET_PATH.search(path):
        return not path.lower().endswith(_EXAMPLES)
    # A certificate may come before its key.
    return bool((PRIVATE_KEY.search if path.endswith(".pem") else PRIVATE_KEY.match)(text))


def mask_secrets(path: str, text: str) -> tuple[str, int]:
    """A file's text with `[redacted]` for each secret's value, and how many there were.

    The passwords of tests are made up, so there only private keys and tokens that an issuer may have made are masked.
    """
    data = text.encode("latin-1", "replace")
    runs = list(_long_runs(data))
    issued, assigned = list(_issued(text, runs)), list(_assigned(path, text, data.lower(), runs))
    if (issued or assigned) and role_of(path, text) == "test":
        issued, assigned = [(start, end) for start, end in issued if not _is_fixture(text[start:end])], []
    keys = list(_private_keys(text)) if runs else []
    text, count = masked(text, chain(issued, assigned, *keys))
    return text, count - sum(len(lines) - 1 for lines in keys)


def _long_runs(data: bytes) -> Iterator[Span]:
    marks, end = data.translate(_MARKS) + b" ", 0
    while (start := marks.find(_RUN, end)) >= 0:
        end = marks.find(b" ", start)
        # The rest are names and ruled lines.
        if (run := data[start:end]).isalnum() or run.translate(None, b"0123456789") != run:
            yield start, end


def _issued(text: str, runs: list[Span]) -> Iterator[Span]:
    done = 0
    for start, end in runs:
        if end > done:
            # A token may have dots in it, which end a run: after a short prefix, or between its parts.
            rest = _DOTTED.match(text, end)
            start, done = max(done, start - len("ya29.")), rest.end() if rest else end
            for token in ISSUED.finditer(text, start, done):
                if "EXAMPLE" not in token[0] and is_random(token[0][-len(_RUN) :]):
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


def _assigned(path: str, text: str, lowered: bytes, runs: list[Span]) -> Iterator[Span]:
    """Passwords in URLs and commands, and values that are assigned to the name of a credential."""
    yield from in_urls(text)
    needs_quotes = is_program(path) and suffix(path) not in _SHELLS
    if not needs_quotes:
        yield from (span for span in in_commands(text) if any(map(str.isdigit, text[slice(*span)])))
    for start in _names(lowered, runs):
        found = _ASSIGNMENT.match(text, start)
        if found and (found["quoted"] or not needs_quotes or found["weak"]) and _is_credential(found):
            yield found.span("quoted" if found["quoted"] else "bare")


def _names(lowered: bytes, runs: list[Span]) -> Iterator[int]:
    """Where a word of `_CHOSEN` starts, and where one of `_GENERATED` does shortly before a long run."""
    for word in (b"pass", b"pwd", b"secret"):
        at = -1
        while (at := lowered.find(word, at + 1)) >= 0:
            yield at
    for start, _ in runs:
        yield from (word.start() for word in _GENERATED.finditer(lowered, max(0, start - _REACH // 2), start))


def _is_credential(found: re.Match[str]) -> bool:
    name, value = _letters(found["name"]), found["quoted"] or found["bare"]
    before = found.string[max(0, found.start() - len(_RUN)) : found.start()]
    if PLACEHOLDER.match(value) or "://" in value or "EXAMPLE" in value or "..." in value or _is_reference(value):
        return False
    if name == "pass" and not _means_password(found, before[-1:]):
        return False
    is_generated = len(value) >= len(_RUN) and is_random(value) and set(value) <= set(_BASE64 + "=.~")
    if name in _CHOSEN:
        return _is_password(found, value) or (is_generated and found["weak"] != " ")
    if name == "key" and not _letters(before).endswith(_KINDS_OF_KEY):
        is_hash = set(value) <= set(string.hexdigits + "-")
        return is_generated and not (is_hash or found["weak"] or "pub" in before.lower())
    return is_generated and _GENERATED.fullmatch(name.encode()) is not None


def _means_password(found: re.Match[str], before: str) -> bool:
    """Whether "pass" ends a longer name or takes a quoted value, unlike that of "bypass" or of a test's "PASS:"."""
    if before.isalpha():
        return before.islower() and found["name"].istitle()
    return before in ("_", ".") or bool(found["quoted"] and not found["weak"])


def _is_password(found: re.Match[str], value: str) -> bool:
    """Whether a value that need not look random is a password, and not a path, a label or the name of a resource."""
    is_variable = found["name"].isupper()
    if len(value) < 6 or value.startswith(("/", "./", "~", "-")) or (found["weak"] and not is_variable):
        return False
    if any(map(str.isdigit, value)) and any(map(str.isalpha, value)):
        return is_variable or found["name"].lower() != "secret" or not (value.islower() and "-" in value)
    if found["weak"] or " is" in found[0]:
        return False
    is_words = value.isascii() and value.islower() and value.replace("-", "").isalpha()
    # Shorter words under such a name are types and labels: "string", "required".
    is_long = len(value) > 8 and found["name"].lower() == "password"
    return is_words and (is_variable or is_long) and not any(word in value for word in _CHOSEN)


def _is_reference(value: str) -> bool:
    """Whether a value names a variable, as `DB_PASSWORD_2` and `process.env.TOKEN` do."""
    last = value.rpartition(".")[2].rstrip("!")
    return last.isidentifier() and last.isupper() and "_" in last


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))
