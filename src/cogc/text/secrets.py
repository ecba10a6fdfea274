"""Credentials in text, found by their issuer's format or by the words that introduce them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

REDACTED = "[redacted]"
Span = tuple[int, int]

ISSUED = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
        sk-(?=[\w-]{0,80}[A-Z\d])[\w-]{20,}+                    # OpenAI, Anthropic and those who copy them
      | [sr]k_(?:live|test)_\w{16,}+ | whsec_\w{24,}+           # Stripe
      | gh[pousr]_\w{30,}+ | github_pat_\w{30,}+ | glpat-[\w-]{20,}+
      | (?:AKIA|ASIA)[A-Z\d]{16}(?!\w)                          # AWS
      | AIza[\w-]{30,}+ | ya29\.[\w-]{20,}+ | GOCSPX-[\w-]{20,}+  # Google
      | (?:xox[abeprs]|xapp)-[\w-]{10,}+                        # Slack
      | (?:hf|npm|gsk|r8|dop_v1|shpat)_[A-Za-z\d]{30,}+ | (?:pypi|xai|pplx)-[A-Za-z\d][\w-]{39,}+
      | AGE-SECRET-KEY-1[A-Z\d]{30,}+
      | SG\.[\w-]{16,}+\.[\w-]{16,}+                            # SendGrid
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+                      # a JSON web token
    )""",
    re.VERBOSE | re.ASCII,
)
# A key that was cut off before its last line is still a secret.
PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[^-]|-(?!----))*+(?:-----END[A-Z ]*+-----)?"
)
_IN_URL = re.compile(
    r"""://(?:
        [^\s:/@"']{0,200}+:(?P<password>[^\s/"']{1,200})@
      | (?P<key>[\da-fA-F]{32,64}+)@
      | (?:hooks\.slack\.com/services | discord(?:app)?\.com/api/webhooks/\d++)/(?P<webhook>[\w/-]{20,}+)
    )""",
    re.VERBOSE,
)
_STAND_INS = ("pass", "password", "pwd", "secret", "token")
# Each pattern has the credential as its one group. For speed it runs only if the text has a word of its key.
_IN_COMMANDS: dict[tuple[str, ...], str] = {
    ("mysql", "mariadb"): r"\b(?:mysql\w{0,5}|mariadb) (?:\S{1,80}+ ){0,8}?-p([^\s`]{4,200}+)",
    ("sshpass", "redis-cli"): r"\b(?:sshpass -p|redis-cli (?:\S{1,80}+ ){0,8}?-a) ([^\s`]{4,200}+)",
    ("IDENTIFIED ",): r"\bIDENTIFIED (?:WITH \w++ )?BY '([^\s']{4,200}+)",
    ("curl ",): r"\bcurl (?:\S{1,200}+ ){0,8}?(?:-u|--user) [^\s:]{1,80}+:([^\s`]{4,200}+)",
}
_IN_PROSE: dict[tuple[str, ...], str] = {
    ("login", "cred"): (
        r"(?i)\b(?:login|creds|credentials)(?: (?:is|are):?|:) [\w.@-]{1,80}+(?::| / )(?!//)([^\s`]{4,200}+)"
    ),
    (" password",): (
        r"(?i)(?<!\S)(?=\S{0,80}\d)(\S{6,80}+) (?:as|is) (?:the|my|our) (?:\w++ ){0,2}?password\b(?! [a-z]{4})"
    ),
    ("pin ", "pin:", "cvv", "cvc"): r"(?i)\b(?:pin|cvv|cvc)(?: code| number)?(?: is|:) (\d{3,8}+)(?!\.?\w)",
    ("card",): r"(?i)\bcard(?: number)?(?: is|:)? ((?:\d[ -]?){12,18}\d)",
}
_IN_HEADER = re.compile(r"\b(?:Bearer|bearer|Basic) ([\w.~+/=-]{16,}+)", re.ASCII)
_BARE = "[!#-&(-_a-~]"  # printable, and no quotation mark
_REST_OF_VALUE = re.compile(f"{_BARE}*+")
_VALUE = rf"""(?:"(?P<double>[^"\n]{{1,200}}+)"|'(?P<single>[^'\n]{{1,200}}+)'|"?`?(?P<bare>{_BARE}{{1,200}}+))"""
_NAMED = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd?|pass(?==))|密码|口令)"
    r"|secret|token|key|credentials?|auth|密钥|令牌)"
    r"(?:(?P<prose>(?: (?:for|to|of|on)(?: [\w.-]{1,40}+){1,4}?)? (?:is|was)(?: now)?:? | ?[是为] ?)"
    r"""|["']?[ \t]{0,8}(?::=|=>|[:=：])[ \t]{0,8}|(?P<spaced> ))""" + f"(?={_VALUE})",
    re.IGNORECASE,
)
_ASSIGNED = re.compile(r"""(?<=[\w"']) ?[=:] ?["']?([A-Za-z\d+_-][A-Za-z\d+/_-]{31,}+={0,2})(?![.\w])""", re.ASCII)
# A reference to a secret, or a stand-in for one.
PLACEHOLDER = re.compile(r"\$[{(A-Z]|[<{\[]|%[(s]|[*x.•]{3,}$|(?i:your|example|changeme$)")
_CODE = re.compile(r"[\w.]++[(\[]|(?:self|os|env|process|config|settings|args)\.|~?/|(?i:none|null|true|false)$")
# Words that describe a password and are not one, as in "the password is wrong".
DESCRIPTION = re.compile(
    r"(?i)wrong|(?:in)?correct|(?:in)?valid|empty|weak|strong|optional|blank|set|str|string|password|[a-z]+(?:ed|ing)"
)
_MORE_WORDS = re.compile(r" (?!(?:and|but|for|so|btw|if|on|now)\b)[A-Za-z\d$.]")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_CHECKSUM = re.compile(r"sha\d+-|[\da-fA-F]+$")
_VARIABLE = re.compile(r"[A-Z]++(?:_[A-Z\d]++)++")
_WORDY = re.compile(r"[a-z]{4,}")
# A random value in lower case has many numbers among its letters. So may a word of a name, as in "wav2vec2base-large",
# so this counts only in a value's last part, and only if that is long.
_DIGITS_AMONG_LETTERS = re.compile(r"[a-z]\d++[a-z]++\d++[a-z]")
_SHORTEST_SCRAMBLE = 16
# A "key" is often just a hash or an id, so such a one is a credential only after these words, as in `API_KEY`.
KINDS_OF_KEY = ("api", "access", "app", "private", "master", "signing", "encryption", "license", "secret")


def has_secret(text: str) -> bool:
    """Whether the text holds something that looks like a credential."""
    return next(_secret_spans(text), None) is not None


def redact(text: str) -> str:
    """The text with each credential replaced by `[redacted]`, and all else as it was."""
    return masked(text, _secret_spans(text))[0]


def masked(text: str, spans: Iterable[Span]) -> tuple[str, int]:
    """The text with `[redacted]` for each span, and how many there were. Spans that overlap count as one."""
    kept, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            kept.append(text[done:start])
        done = max(done, end)
    return REDACTED.join([*kept, text[done:]]), len(kept)


def in_urls(text: str) -> Iterator[Span]:
    """The password in a URL, and the key of a webhook or a Sentry DSN."""
    for match in _IN_URL.finditer(text):
        group = match.lastgroup or 0
        if not PLACEHOLDER.match(match[group]) and match[group].lower() not in _STAND_INS:
            yield match.span(group)


def _secret_spans(text: str) -> Iterator[Span]:
    for pattern in (ISSUED, PRIVATE_KEY):
        yield from (match.span() for match in pattern.finditer(text))
    yield from in_urls(text)
    yield from in_commands(text)
    yield from _in_context(text, _IN_PROSE, text.lower())
    yield from (match.span(1) for match in _IN_HEADER.finditer(text) if is_random(match[1]))
    yield from _named_values(text)
    for match in _ASSIGNED.finditer(text):
        if is_random(match[1]) and _entropy(match[1]) > 4.2 and not _CHECKSUM.match(match[1]):
            yield match.span(1)


def in_commands(text: str) -> Iterator[Span]:
    """Passwords among the options of common programs."""
    return _in_context(text, _IN_COMMANDS, text)


def _in_context(text: str, patterns: Mapping[tuple[str, ...], str], searched: str) -> Iterator[Span]:
    """What each pattern finds in a text, if one of its cues is in `searched`."""
    for cues, pattern in patterns.items():
        if any(cue in searched for cue in cues):
            for match in re.finditer(pattern, text):
                if (value := match[1].strip("\"'")) and not PLACEHOLDER.match(value):
                    start = text.index(value, match.start(1))
                    yield start, start + len(value)


def _named_values(text: str) -> Iterator[Span]:
    """Values that follow a word such as "password" or "token"."""
    at = 0
    while match := _NAMED.search(text, at):
        at = match.end()
        group = next(name for name in ("double", "single", "bare") if match[name])
        if _is_credential(match, match[group].rstrip(".,;)"), is_quoted=group != "bare"):
            start, at = match.span(group)
            if group == "bare" and (rest := _REST_OF_VALUE.match(text, at)):
                at = start + len(text[start : rest.end()].rstrip(".,;)"))
            yield start, at


def _is_credential(match: re.Match[str], value: str, *, is_quoted: bool) -> bool:
    """People choose passwords, so one need not look random. A key or a token must."""
    if PLACEHOLDER.match(value) or (not is_quoted and _CODE.match(value)):
        return False
    if not match["password"]:
        before = match.string[max(0, match.start() - 20) : match.start()].lower().rstrip(" _-")
        is_an_id = _UUID.fullmatch(value) and match[0].lower().startswith("key") and not before.endswith(KINDS_OF_KEY)
        return is_random(value) and not is_an_id
    if match["spaced"]:
        return len(value) >= 6 and any(map(str.isdigit, value))
    if is_quoted or not value.isalpha():
        return len(value) >= 4
    goes_on = match["prose"] and _MORE_WORDS.match(match.string, match.end("bare"))
    return len(value) >= 4 and not goes_on and not DESCRIPTION.fullmatch(value)


def is_random(value: str) -> bool:
    """Whether a value looks random: long, varied, and with digits or both cases, unlike a name or a path."""
    is_mixed = any(map(str.isdigit, value)) or not (value.islower() or value.isupper())
    return len(value) >= 12 and " " not in value and is_mixed and is_varied(value) and not _VARIABLE.fullmatch(value)


def is_varied(value: str) -> bool:
    """Whether a value is neither a few characters repeated nor mostly words."""
    parts = re.split("[-_./]", value)
    if len(parts) > 2 and all(part.isalpha() and (part[1:].islower() or part.isupper()) for part in parts if part):
        return False  # As in "sk-YOUR_KEY_HERE".
    is_scrambled = len(parts[-1]) >= _SHORTEST_SCRAMBLE and _DIGITS_AMONG_LETTERS.search(parts[-1])
    in_words = 0 if is_scrambled else sum(map(len, _WORDY.findall(value)))
    return in_words < len(value) / 2 and _entropy(value) > 3


def _entropy(value: str) -> float:
    """Shannon entropy in bits per character. Hexadecimal text never exceeds 4."""
    return -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
