import pytest
from support.reports import DISCOVERY, IMPLEMENTATION, TEST, padding

import cogc
from cogc.handoffs.figures import pipeline_figures
from cogc.handoffs.runs import gaps


def pipeline(implement, discovery=DISCOVERY):
    stages = {"discovery": lambda _: discovery, "implementation": implement, "test": lambda _: TEST}
    return cogc.Pipeline(stages | {"verification": lambda _: "Approved."})


def test_each_stage_gets_the_task_and_its_senders_payloads(store):
    run = pipeline(lambda _: IMPLEMENTATION).run("Let members renew.")
    assert run.report == "Approved." and run.stages["discovery"].context == "Let members renew."
    last = run.stages["verification"]
    assert [each.receipt.source for each in last.handoffs] == ["implementation", "test"]
    assert last.context == "\n\n".join(["Let members renew.", *(each.text for each in last.handoffs)])
    metrics = pipeline_figures(store)["metrics"]
    assert metrics["tokens_per_run"] == {"value": run.tokens, "under": 30_000, "met": True}
    assert metrics["stages_redone"]["value"] == 0 and metrics["time_saved"] == {"value": None, "over": 0.3, "met": None}


@pytest.mark.parametrize(
    "reply",
    [
        "Gap: why not a nightly job?",
        "Confidence: 40%, unsure about a nightly job",
        "Confidence: low, unsure about a nightly job",
        "Maybe a nightly job.\n\nConfidence: 40",
        "I am only 40% sure about a nightly job.",
        "## Gaps\n\n- Why not a nightly job?",
    ],
)
def test_a_stage_that_lacks_something_gets_that_section_and_one_retry(reply, store):
    contexts = []
    run = pipeline(lambda context: contexts.append(context) or reply).run("Let members renew.")
    first, second = contexts
    added = second.removeprefix(first)
    assert "members would lose control" in added and "Methodology" not in added and run.stages["implementation"].redone
    figures = pipeline_figures(store)
    assert figures["sections_expanded"] == [{"section": "11. Alternatives Considered", "times": 1}]
    assert figures["metrics"]["handoffs_expanded"] == {"value": 0.25, "under": 0.2, "met": False}
    assert figures["metrics"]["stages_redone"]["value"] == 0.25


@pytest.mark.parametrize(
    "report", ["Confidence: 60%", "Gaps: none", "## Coverage gaps\n\n- Safari", "## Gaps\n\n- Safari"]
)
def test_a_sure_stage_asks_for_nothing(report):
    assert gaps(report) == []


def test_a_stage_budget_bounds_the_payload_and_the_expansion(project, count):
    (project / "cogc.toml").write_text("[handoffs.stages.implementation]\nbudget = 800")
    long = DISCOVERY + padding(80) + "\n## Attic\n\n" + "The attic ladder creaks.\n\n" * 300
    stage = pipeline(lambda _: "Missing context: the attic ladder", long).run("Renew.").stages["implementation"]
    assert stage.redone and stage.fits and count(stage.context) <= 800


def test_time_is_compared_only_with_a_recorded_uncompressed_run(store):
    run = pipeline(lambda _: IMPLEMENTATION).run("Renew.", compress=False)
    assert DISCOVERY in run.stages["implementation"].context and pipeline_figures(store)["runs"] == 0
    for compressed, seconds in ((False, 100), (True, 60)):
        store.record("pipeline_run", compressed=compressed, stages=["a"], tokens=1, redone=0, seconds=seconds)
    assert pipeline_figures(store)["metrics"]["time_saved"] == {"value": 0.4, "over": 0.3, "met": True}


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({}, "at least one"),
        ({"deploy": str}, "unknown stage 'deploy'"),
        ({"discovery": str, "test": str}, "no handoff from 'discovery' to 'test'"),
        ({"discovery": lambda _: None}, "discovery returned None"),
    ],
)
def test_bad_pipelines(stages, message):
    with pytest.raises(cogc.InputError, match=message):
        cogc.Pipeline(stages).run("Renew.")
