"""A compile or a shrink: each source with what was kept and dropped, and where the budget went."""

from collections import Counter
from collections.abc import Sequence

from cogc.compiler.gate import Fidelity
from cogc.compiler.package import Package, Stretch, explain, stretches
from cogc.compiler.shrink import Excerpt
from cogc.pages.markup import Markup, figures, folded, legend, page, table, tag
from cogc.text.tokens import Tokenizer

# A page must open quickly, so it limits the characters of a dropped stretch and the number of dropped sources shown.
_LONGEST_DROPPED, _MOST_ABSENT = 6000, 500
_USES = {"protected": "protected text", "kept": "chosen text", "conflict": "conflicts"}


def package_page(package: Package) -> str:
    receipt, (tokenizer, sources) = package.receipt, explain(package)
    shown = [(name, parts) for name, parts in sources if any(part.fate != "dropped" for part in parts)]
    absent = [(name, parts) for name, parts in sources if all(part.fate == "dropped" for part in parts)]
    passed = package.fidelity.passed
    return page(
        "cogc compile",
        package.task or package.goal,
        figures(
            *_sizes(receipt.source_token_estimate, receipt.compiled_token_estimate, receipt.token_budget),
            (f"{len(shown):,} of {len(sources):,}", "sources shown", ""),
            ("passed" if passed else "failed", "the gate", "kept" if passed else "bad"),
        ),
        *_budget([part for _, parts in shown for part in parts], package.text, receipt.token_budget, tokenizer),
        tag("h2", "Sources"),
        *(_source(name, parts, is_open=True) for name, parts in shown),
        *(_source(name, parts, is_open=False) for name, parts in absent[:_MOST_ABSENT]),
        *([tag("p.note", f"and {len(absent) - _MOST_ABSENT:,} more left out")] if absent[_MOST_ABSENT:] else []),
        *_gate(package.fidelity),
        *_result(package.text),
    )


def excerpt_page(excerpt: Excerpt, name: str, budget: int, tokenizer: Tokenizer) -> str:
    text = excerpt.original.sources[0].text
    reason = "among the most telling" if excerpt.handle else "it all fits"
    parts = stretches(text, [(span, "kept", reason) for span in excerpt.spans], "less telling, or a repeat")
    return page(
        "cogc shrink",
        name,
        figures(*_sizes(tokenizer.count(text), tokenizer.count(excerpt.text), budget)),
        *_budget(parts, excerpt.text, budget, tokenizer),
        tag("h2", "Source"),
        _source(name, parts, is_open=True),
        *_result(excerpt.text),
    )


def _sizes(before: int, after: int, budget: int) -> list[tuple[str, str, str]]:
    fit = (f"tokens out, of {budget:,}", "") if after <= budget else (f"tokens out, over {budget:,}", "bad")
    return [(f"{before:,}", "tokens in", ""), (f"{after:,}", *fit)]


def _budget(parts: Sequence[Stretch], text: str, budget: int, tokenizer: Tokenizer) -> list[Markup]:
    total, spent = tokenizer.count(text), Counter[str]()
    for part in parts:
        if part.fate in _USES:
            # The total is the cap, since a reader that strips markup outputs fewer tokens than the source text has.
            spent[part.fate] += min(tokenizer.count(part.text.strip()), total - spent.total())
    uses = [(fate, name, spent[fate]) for fate, name in _USES.items()]
    uses += [("frame", "task, labels and markers", total - spent.total()), ("free", "unused", budget - total)]
    uses = [use for use in uses if use[2] > 0]
    return [
        tag("h2", "Where the budget went"),
        tag("div.bar", *(tag(f"span.{tint}", style=f"flex:{tokens}", title=name) for tint, name, tokens in uses)),
        legend((tint, f"{name}: {tokens:,}") for tint, name, tokens in uses),
    ]


def _source(name: str, parts: Sequence[Stretch], *, is_open: bool) -> Markup:
    kept = sum(len(part.text) for part in parts if part.fate != "dropped")
    share = f"{kept / sum(len(part.text) for part in parts):.0%} kept" if kept else "left out"
    reason = f": {parts[0].reason}" if len(parts) == 1 else ""
    return folded([tag("b", name), " ", tag("span.note", share + reason)], list(map(_stretch, parts)), is_open=is_open)


def _stretch(part: Stretch) -> Markup:
    text = part.text.rstrip()
    space = part.text[len(text) :]
    if part.fate == "dropped" and len(text) > _LONGEST_DROPPED:
        half = _LONGEST_DROPPED // 2
        text = f"{text[:half]}\n⋮ {len(text) - 2 * half:,} more characters\n{text[-half:]}"
    shown = text if part.fate == "dropped" else tag("mark", text)
    return tag(f"span.{part.fate}", shown, tag("span.reason", part.reason), space)


def _gate(fidelity: Fidelity) -> list[Markup]:
    checks = [
        ("Protected text", fidelity.critical_retention, fidelity.missing_critical_ids),
        ("Its numbers", fidelity.exact_number_retention, fidelity.missing_numbers),
        ("Its identifiers", fidelity.exact_identifier_retention, fidelity.missing_identifiers),
    ]
    rows = [[name, f"{share:.0%}", ", ".join(missing) or "none"] for name, share, missing in checks]
    rows.append(["Invented values", "", ", ".join(fidelity.invented_values) or "none"])
    warnings = [tag("p.note", warning) for warning in fidelity.warnings]
    return [tag("h2", "The gate"), table([["Check", "Kept", "Faults"], *rows]), *warnings]


def _result(text: str) -> list[Markup]:
    return [tag("h2", "Result"), folded(["What the model reads"], [text], is_open=True)]
