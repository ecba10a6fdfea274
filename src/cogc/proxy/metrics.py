"""This process's counters, in Prometheus's text format. No label names a tenant or a model."""

from collections import Counter

_FAMILIES = {
    "requests_total": ("counter", "Requests, by route and status. 499 is a client that hung up."),
    "requests_in_flight": ("gauge", "Requests being served."),
    "tokens_total": ("counter", "Input tokens by cogc's count, before and after fitting."),
    "upstream_tokens_total": ("counter", "Tokens by upstream's count. Input includes cache reads and writes."),
    "checkpoints_total": ("counter", "Requests that rewrote earlier turns."),
    "over_budget_total": ("counter", "Requests that could not be brought within the budget."),
    "retries_total": ("counter", "Requests that were fitted and sent again after upstream refused them."),
    "truncations_total": ("counter", "Requests of which upstream read far less than it was sent."),
    "failures_total": ("counter", "Faults in cogc or its store."),
    "fit_seconds": ("histogram", "The time to fit a request, with any wait for a worker."),
}
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, float("inf"))


class Metrics:
    """Used from the event loop alone."""

    def __init__(self) -> None:
        self._samples: dict[str, Counter[str]] = {family: Counter() for family in _FAMILIES}

    def add(self, family: str, amount: float = 1, *, suffix: str = "", **labels: object) -> None:
        listed = ",".join(f'{name}="{value}"' for name, value in labels.items())
        self._samples[family].update({f"{suffix}{{{listed}}}" if labels else suffix: amount})

    def time_fit(self, seconds: float) -> None:
        for bound in _BUCKETS:
            self.add("fit_seconds", int(seconds <= bound), suffix="_bucket", le=str(bound).replace("inf", "+Inf"))
        self.add("fit_seconds", seconds, suffix="_sum")
        self.add("fit_seconds", suffix="_count")

    def text(self) -> str:
        lines = []
        for family, (kind, meaning) in _FAMILIES.items():
            samples = self._samples[family] or ({} if kind == "histogram" else {"": 0})
            lines += [f"# HELP cogc_{family} {meaning}", f"# TYPE cogc_{family} {kind}"]
            lines += [f"cogc_{family}{rest} {value:.15g}" for rest, value in samples.items()]
        return "\n".join(lines) + "\n"
