"""From a model's window to a request's budget. The proxy and `cogc replay` both go by this."""

# For a model whose window nobody knows. Few hosted ones have less, and a refusal corrects it.
ASSUMED_WINDOW = 128_000
# The server's tokenizer and chat template count a little more than cogc does.
MARGIN = 0.92
# The reply's share of the window when the request sets no limit, and the most tokens that this comes to. Half of it
# stays free under any limit, since a template can add a sixth to a history of short turns.
_REPLY_SHARE, _LONGEST_REPLY = 0.25, 16_000
# A client adds the reply and the newest results to the size of the last request before it decides to compact.
_BELOW_COMPACTION = 0.9


def room_in(window: int, reply_limit: int | None) -> int:
    """The budget that leaves room for the reply. A limit over half the window is a default meant for a larger model."""
    usual = min(_LONGEST_REPLY, int(_REPLY_SHARE * window))
    reply = max(reply_limit, usual // 2) if reply_limit and reply_limit <= window // 2 else usual
    return max(1, int(MARGIN * (window - reply)))


def below_compaction(budget: int, compacts_at: int | None) -> int:
    """The budget, lowered so that a client which compacts at this size never has to."""
    return min(budget, int(_BELOW_COMPACTION * compacts_at)) if compacts_at else budget
