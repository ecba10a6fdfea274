"""How a request's budget follows from the model's context window. The proxy and `cogc replay` both use this."""

# The window assumed when the real one is unknown. Few hosted models have less, and a "too long" error corrects it.
ASSUMED_WINDOW = 128_000
# The share of the free window that is used, since the server's tokenizer and chat template count a little more.
MARGIN = 0.92
# If a request sets no reply limit, `_REPLY_SHARE` of the window is reserved for the reply, up to `_LONGEST_REPLY`. At
# least half as much is reserved under any limit, since a chat template can add a sixth to a history of short turns.
_REPLY_SHARE, _LONGEST_REPLY = 0.25, 16_000
# The budget's share of the size at which a client compacts. The client also counts the reply and the newest results.
_BELOW_COMPACTION = 0.9


def room_in(window: int, reply_limit: int | None) -> int:
    """The budget that leaves room for the reply. A limit over half the window is ignored, or little would be left."""
    usual = min(_LONGEST_REPLY, int(_REPLY_SHARE * window))
    reply = max(reply_limit, usual // 2) if reply_limit and reply_limit <= window // 2 else usual
    return max(1, int(MARGIN * (window - reply)))


def below_compaction(budget: int, compacts_at: int | None) -> int:
    """The budget, lowered so that a client which compacts at this size never has to."""
    return min(budget, int(_BELOW_COMPACTION * compacts_at)) if compacts_at else budget
