import pytest
from support.reports import DISCOVERY, padding

import cogc

REVIEW = """
[handoffs.stages.review]
budget = 3000
signs = ["review"]

[handoffs.stages.review.to.implementation]
budget = 200
fields = ["blocking"]
leave = ["praise"]

[handoffs.fields.blocking]
shape = "tasks"
headings = ["blocking comments"]
keep = true

[handoffs.fields.guard_rails]
headings = ["...", "house law"]
"""


def test_a_stage_of_ones_own(project):
    (project / "cogc.toml").write_text(REVIEW)
    report = "# Review\n\n## Blocking comments\n\n- Close the file in a/b.py\n\n## Praise\n\nNice names.\n\n"
    result = cogc.handoff(
        f"{report}## House law\n\n- Tabs\n\n## Invariants\n\n- One writer\n{padding(30)}", to="implementation"
    )
    assert result.payload["from"] == "review"
    assert result.payload["blocking"] == [{"id": "D1", "action": "Close the file in a/b.py", "file": "a/b.py"}]
    assert result.payload["guard_rails"] == ["Tabs", "One writer"]
    assert "Nice names" not in result.text and result.receipt.payload_tokens <= result.receipt.budget == 200
    assert cogc.handoff(DISCOVERY, to="implementation").payload["from"] == "discovery"


def test_a_field_of_ones_own_may_be_named_progress(project):
    fields = '[handoffs.fields."progress.note"]\nshape = "list"\nheadings = ["house law"]\n'
    (project / "cogc.toml").write_text(f'{fields}[handoffs.stages.review.to.testing]\nfields = ["progress.note"]\n')
    report = f"# Review\n\n- [x] Read a.py\n- [ ] Read b.py\n\n## House law\n\n- Tabs\n{padding(30)}"
    payload = cogc.handoff(report, source="review", to="testing").payload
    assert payload["progress"] == {"note": ["Tabs"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('[handoffs.fields.x]\nshape = "blob"', "handoffs.fields.x: .*blob"),
        ("[handoffs.stages.a.to.b]\nbudget = 0", "handoffs.stages.a: .*>= 1"),
        ('[handoffs.stages.a.to.b]\nfields = ["nope"]', r"no field 'nope'; define it as \[handoffs.fields.nope\]"),
        ("[handoffs.fields.expandable]", "'expandable' is taken"),
        ("[handoffs]\nstagez = 1", "stagez"),
    ],
)
def test_bad_settings_name_their_place(project, settings, message):
    (project / "cogc.toml").write_text(settings)
    with pytest.raises(cogc.InputError, match=message):
        cogc.handoff(DISCOVERY, to="implementation")


@pytest.mark.parametrize(
    ("report", "options", "message"),
    [
        ("a", {"to": "deploy"}, "no handoff to 'deploy'; use one of: discovery to implementation"),
        ("a", {"to": "test", "source": "discovery"}, "no handoff from 'discovery' to 'test'"),
        (" \n", {"to": "test"}, "report 1 is empty"),
        (["a", b"b"], {"to": "test"}, "report 2 is a bytes"),
        ([], {"to": "test"}, "no report"),
        ("a", {"to": "test", "budget": 0}, "budget is 0"),
        ("a", {"to": "test", "format": "xml"}, "'xml'"),
    ],
)
def test_bad_arguments(report, options, message):
    with pytest.raises(cogc.InputError, match=message):
        cogc.handoff(report, **options)
