"""The CPU time of fitting 500 tools into a small window: in a first request, and in each later one."""

import statistics
import tempfile
import time

import cogc

THINGS = ("invoice", "parcel", "ticket", "recipe", "sensor", "lesson", "flight", "patient", "vineyard", "satellite")


def tool(number):
    thing = THINGS[number % len(THINGS)]
    notes = " ".join(f"The field {thing}_{n} holds revision {number + n}. Never leave it empty." for n in range(8))
    fields = {f"field_{n}": {"type": "string", "description": f"Part {n} of {thing} {number}."} for n in range(5)}
    schema = {"type": "object", "properties": fields, "required": ["field_0"]}
    return {"name": f"update_{thing}_{number}", "description": f"Updates a {thing}.\n\n{notes}", "input_schema": schema}


def seconds(store, tools, fit_preamble):
    """For the first request and for the median later one."""
    conversation = cogc.Conversation(budget=7000 if fit_preamble else 10**6, store=store, fit_preamble=fit_preamble)
    history, taken = [{"role": "user", "content": f"Update the invoice, with {len(tools)} tools: {fit_preamble}."}], []
    for _ in range(20):
        started = time.process_time()
        assert conversation.fit(history, tools=tools).fits
        taken.append(time.process_time() - started)
        history = [*history, {"role": "assistant", "content": "Which one?"}, {"role": "user", "content": "The next."}]
    return taken[0], statistics.median(taken[1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # This loads the tokenizer and the modules.
        seconds(folder, [tool(number) for number in range(1000, 1050)], True)
        for fit_preamble in (True, False):
            first, later = seconds(folder, [tool(number) for number in range(500)], fit_preamble)
            print(f"fit_preamble={fit_preamble}: the first request {first:.3f} s, a later one {later:.3f} s")
