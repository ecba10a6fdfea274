"""This process's Prometheus metrics. No label names a tenant or a model."""

from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        counter = partial(Counter, namespace="cogc", registry=registry)
        self.requests = counter("requests", "Requests. Status 499 is a client that hung up.", ["route", "status"])
        self.tokens = counter("tokens", "Input tokens by cogc's count, before and after fitting.", ["stage"])
        self.upstream_tokens = counter("upstream_tokens", "Tokens by upstream's count. Input includes cache.", ["kind"])
        self.checkpoints = counter("checkpoints", "Requests that rewrote earlier turns.")
        self.over_budget = counter("over_budget", "Requests that could not be brought within the budget.")
        self.retries = counter("retries", "Requests that were fitted and sent again after upstream refused them.")
        self.truncations = counter("truncations", "Requests of which upstream read far less than it was sent.")
        self.failures = counter("failures", "Faults in cogc or its store.")
        self.in_flight = Gauge("cogc_requests_in_flight", "Requests being served.", registry=registry)
        self.fit_seconds = Histogram("cogc_fit_seconds", "The time to fit a request, with any wait.", registry=registry)

    def text(self) -> bytes:
        return generate_latest(self._registry)
