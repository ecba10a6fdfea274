"""The one detector of exact values: strings that are wrong if one character changes."""

import re

_UNITS = (
    "%|[kKMGTP]i?[Bb](?:ps|/s)?|[nµum]s|secs?|seconds?|mins?|minutes?|hours?|days?|weeks?|months?|years?|bytes?|"
    "[mkµ]g|m[lL]|[kcm]m|[kMG]?Hz|px|tokens?|USD|EUR|GBP|°[CF]"
)
# The characters that may start a value, and continue one. `\w` would join a value to the Chinese text beside it.
_OPENS, _GOES_ON = r"A-Za-z0-9_$€£¥~/#@.+\-−", r"A-Za-z0-9_$€£¥~/\\#@.+\-−:,%=?&"
# Plain words are passed over inside the pattern, which is several times quicker than testing each in Python.
_PLAIN_WORDS = rf"(?:[^{_OPENS}]++|(?:[A-Z]?[a-z]++|[A-Z]++)[.,:?]*+(?![{_GOES_ON}]))*+"
_RUN = re.compile(rf"{_PLAIN_WORDS}([{_OPENS}][{_GOES_ON}]*+(?: ?(?:{_UNITS})(?![A-Za-z0-9_]))?|\Z)")
_NUMBER = re.compile(
    r"[-+−]?[$€£¥]?(?:\d[\d,]*+(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d++)?(?: ?(?:" + _UNITS + r")|[a-zA-Z]{1,2})?"
)
_NAME = re.compile(
    r"""\d                              # versions, dates, hashes, ticket ids, addresses
    | ^--?[A-Za-z][\w-]*$               # flags
    | [A-Za-z]_|_[A-Za-z]               # snake_case
    | [a-z][A-Z]                        # camelCase
    | [A-Za-z]{2}\.[A-Za-z]|\.[A-Za-z]{2}  # dotted names, files and hosts; not "e.g" or "U.S"
    | ^[~.]{0,2}/\w|\w/$|/[\w-]++/|\w\\\w  # paths; not "and/or"
    """,
    re.VERBOSE | re.ASCII,
)
_JOINS = re.compile(r"=|,(?!\d{3}(?!\d))|(?<=[A-Za-z]):(?=[A-Za-z\d])|\.{2,}(?!/)")


def exact_values(text: str) -> list[str]:
    """Numbers with their sign and unit, versions, dates, paths, URLs, hashes, ids, flags and code names, in order."""
    found = []
    for run in filter(None, _RUN.findall(text)):
        if " " in run and not _NUMBER.fullmatch(_JOINS.split(run)[-1]):
            run = run.partition(" ")[0]
        for part in [run] if "://" in run else _JOINS.split(run):
            value = part.rstrip(".,:?&+-").lstrip("#@")
            if _NAME.search(value):
                found.append(value)
    return found


def is_number(value: str) -> bool:
    """Whether an exact value is a quantity, as against an identifier."""
    return _NUMBER.fullmatch(value) is not None
