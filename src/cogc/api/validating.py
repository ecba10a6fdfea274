"""The gate's findings on a request, with the token counts beside them."""

from collections.abc import Mapping
from typing import Any

import msgspec

from cogc.api.compiling import compile_request, verify
from cogc.api.wiring import resolve_tokenizer
from cogc.compiler.gate import Fidelity


class Validation(Fidelity, frozen=True):
    """What the gate found in a text, and that text's size. Token figures are exact counts."""

    fits: bool
    token_budget: int
    source_token_estimate: int
    compiled_token_estimate: int
    compression_ratio: float


def validate(request: Mapping[str, Any], text: str | None, *, budget: int | None, profile: str | None) -> Validation:
    """Judge a text by a request; with no text, the request's own package. No handle is shown, so none is stored."""
    package = compile_request(request, budget=budget, profile=profile)
    receipt, fidelity = package.receipt, package.fidelity
    tokens, ratio = receipt.compiled_token_estimate, receipt.compression_ratio
    if text is not None:
        fidelity = verify(request, text)
        tokens = resolve_tokenizer(None, package.target_profile).count(text)
        ratio = round(tokens / max(1, receipt.source_token_estimate), 4)
    return Validation(
        **msgspec.structs.asdict(fidelity),
        fits=tokens <= receipt.token_budget,
        token_budget=receipt.token_budget,
        source_token_estimate=receipt.source_token_estimate,
        compiled_token_estimate=tokens,
        compression_ratio=ratio,
    )
