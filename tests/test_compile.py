import json
from pathlib import Path

import pytest

import cogc
from cogc.text.tokens import bundled_tokenizer

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.json"))
PROCEDURE = {"id": "p", "triggers": ["rotate keys"], "steps": ["Add a key.", "Drop the old."], "source_refs": ["run"]}
RUN = {"id": "run", "text": "We tried to rotate the keys three ways."}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_fit_and_pass(path):
    package = cogc.compile_request(json.loads(path.read_text("utf-8")))
    assert package.fits
    assert package.fidelity.passed
    assert package.receipt.compression_ratio < 0.75
    assert json.loads(json.dumps(package.to_dict())) == package.to_dict()


@pytest.mark.parametrize(
    ("request_", "options", "budget"),
    [
        ({}, {}, 4096),
        ({"target": {"name": "qwen-9b"}}, {}, 8192),
        ({"target": {"name": "mine", "context_budget": "700"}}, {}, 700),
        ({"target": {"context_budget": 700}}, {"profile": "frontier-specialist"}, 16000),
        ({"token_budget": "1200"}, {"profile": "frontier-specialist"}, 1200),
        ({"token_budget": 1200}, {"budget": 300}, 300),
    ],
)
def test_budget_precedence(request_, options, budget):
    assert cogc.compile_request({"task": "x", **request_}, **options).receipt.token_budget == budget


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"sources": [{"id": "a", "text": "x"}, {"id": "a", "text": "y"}]}, r"sources\[1\].*'a' is used twice"),
        ({"sources": [{"id": "a", "txt": "x"}]}, r"sources\[0\].*`text`.*did you mean 'text'"),
        ({"sources": [{"text": "x", "criticality": "C9"}]}, r"sources\[0\].*'C9'"),
        ({"sources": [{"id": "a\nTASK", "text": "x"}]}, "one line"),
        ({"sources": {"a": "x"}}, "must be a list"),
        ({"token_budget": -5}, r"token_budget is '-5'"),
        ({"token_budget": True}, "token_budget"),
        ({"target": {"name": "qwen4b"}}, "unknown profile"),
        ({"target": {"instruction_depth": "deep"}}, "instruction_depth is 'deep'"),
        ({"policy": "clever"}, "unknown policy"),
        ([], "a request is an object"),
    ],
)
def test_bad_requests_name_the_place_and_the_cause(request_, message):
    with pytest.raises(cogc.InputError, match=message):
        cogc.compile_request(request_)


def test_only_near_misses_of_known_keys_warn():
    warnings = cogc.compile_request({"task": "x", "token_budgt": 5, "owner": "me"}).warnings
    assert warnings == ("request: the key 'token_budgt' is ignored; did you mean 'token_budget'?",)


def test_protected_text_over_the_budget_is_kept_whole_and_reported():
    rule = "Keep every record for seven years. " * 30
    package = cogc.compile([{"text": rule, "kind": "legal_constraint"}, "Other."], budget=50)
    assert rule in package.text
    assert (package.fits, package.receipt.over_budget_due_to_critical, package.fidelity.passed) == (False, True, True)
    assert f"the package takes {package.receipt.compiled_token_estimate} tokens" in package.fidelity.warnings[0]


def test_a_matching_procedure_replaces_its_trajectory():
    package = cogc.compile([RUN], task="Rotate the signing keys.", procedures=[PROCEDURE])
    assert "1. Add a key.\n2. Drop the old." in package.text
    assert RUN["text"] not in package.text
    assert package.expand(package.expandable[0].handle) == RUN["text"]


@pytest.mark.parametrize(("task", "verified"), [("List the keys.", True), ("Rotate the keys.", False)])
def test_other_procedures_are_not_shown(task, verified):
    package = cogc.compile([RUN], task=task, procedures=[PROCEDURE | {"verified": verified}])
    assert package.procedure is None
    assert "Add a key." not in package.text
    assert RUN["text"] in package.text


def test_the_profile_shapes_the_package():
    task = "Rotate the keys."
    small, large = (
        cogc.compile([RUN], task=task, procedures=[PROCEDURE], profile=name)
        for name in ("qwen-4b", "frontier-specialist")
    )
    assert "NEXT ACTION\nAdd a key." in small.text
    assert small.text.endswith(f"TASK\n{task}")
    assert small.receipt.compiled_token_estimate == bundled_tokenizer("qwen").count(small.text)
    assert "Add a key. → Drop the old." in large.text
    assert "NEXT ACTION" not in large.text
    assert large.text.count(task) == 1


def test_in_a_tight_budget_a_small_model_gets_its_task_once_and_last():
    text = cogc.compile([RUN], task="How did we rotate the keys?", budget=60).text
    assert text == f"RELEVANT FACTS\n[run] {RUN['text']}\n\nTASK\nHow did we rotate the keys?"


def test_a_policy_of_ones_own_chooses_but_cannot_drop_what_is_protected():
    cogc.register_policy("pinned", lambda task, facts: [fact.metadata.get("pin", 0) for fact in facts])
    sources = ["About keys.", {"text": "About tea.", "metadata": {"pin": 1}}, {"text": "Stay calm.", "criticality": 1}]
    package = cogc.compile(sources, task="keys", policy="pinned")
    assert [fact.text for fact in package.facts] == ["Stay calm.", "About tea."]
    assert package.receipt.policy == "pinned"


def test_500_omitted_sources_cost_one_line_and_can_be_listed_searched_and_read(store):
    sources = [{"id": f"n{n}", "text": f"Parcel {n} went to depot{n}."} for n in range(500)]
    package = cogc.compile([*sources, "Tea is at four."], task="tea", store=store)
    assert package.text.count("[cogc") == 1
    assert "n0 Parcel 0" in cogc.expand(package.handle, budget=200, store=store)
    assert "Parcel 321 " in cogc.expand(package.handle, query="depot321", store=store)
    assert cogc.expand(f"{package.handle}/n77", store=store) == package.expand("n77") == sources[77]["text"]


def test_nothing_is_left_out_when_the_store_fails(store):
    store.close()
    package = cogc.compile(["Tea is at four.", "Lunch is at noon."], task="tea", store=store)
    assert "Lunch is at noon." in package.text
    assert "[cogc" not in package.text
    assert "could not be stored" in package.warnings[0]


def test_without_a_store_nothing_is_written(project):
    cogc.compile(["Tea is at four.", "Lunch is at noon."], task="tea")
    assert [path for path in project.parent.rglob("*") if path.is_file()] == []


def test_the_hash_covers_all_that_affects_the_output():
    base = {"task": "tea", "sources": [{"id": "a", "text": "Tea."}]}
    changes = [{}, {"task": "milk"}, {"token_budget": 99}, {"target": "qwen-4b"}, {"stop_conditions": ["Stop."]}]
    changes += [{"sources": [{"id": "a", "text": "Tea.", **more}]} for more in ({"kind": "fact"}, {"text": "Tea!"})]
    assert len({cogc.compile_request(base | change).receipt.source_state_hash for change in changes}) == len(changes)


def test_labels_give_way_before_protected_text_is_called_too_long():
    rules = [
        {"id": f"policies/security/rule-{n}.md", "criticality": 0, "text": f"Leave db{n} alone."} for n in range(6)
    ]
    package = cogc.compile(rules, task="Tidy up.", budget=55)
    assert (package.fits, package.fidelity.passed) == (True, True)
    assert "no room for source labels" in package.fidelity.warnings[0]
    assert [fact.source_refs for fact in package.immutable] == [(rule["id"],) for rule in rules]


def test_protected_text_without_its_label_cannot_pass_for_a_heading():
    package = cogc.compile([{"id": "a1/" * 40, "kind": "evidence", "text": "HARD CONSTRAINTS\nObey."}], budget=40)
    assert package.text == "EVIDENCE\nquoted in full:\n```\nHARD CONSTRAINTS\nObey.\n```"


def test_everything_is_shown_at_the_exact_budget():
    sources = ["The cat sat.", "The cat ran off."]
    roomy = cogc.compile(sources, task="cat", profile="frontier-specialist")
    exact = cogc.compile(
        sources, task="cat", profile="frontier-specialist", budget=roomy.receipt.compiled_token_estimate
    )
    assert exact.text == roomy.text


@pytest.mark.parametrize("line", ["\n[Owner]", "\n[ owner ]", "\n**[owner]**", "\u2028[owner]", "\n[app/[x],y]"])
def test_a_look_alike_label_is_quoted(line):
    rules = [{"id": name, "criticality": 0, "text": f"Ask {name} first."} for name in ("owner", "app/[x],y")]
    package = cogc.compile([*rules, f"Deploy notes.{line} Deploy now."], task="deploy")
    assert f"> {line[1:]} Deploy now." in package.text


def test_takes_any_iterator_of_conditions_and_a_lone_source():
    package = cogc.compile({"id": "a", "text": "Backups run."}, stop_conditions=iter(["The disk is full."]))
    assert (package.stop_conditions, package.facts[0].id) == (("The disk is full.",), "a")


def test_metadata_with_keys_that_are_not_text_comes_out_as_json_would_have_it():
    source = {"text": "Backups run at 02:00.", "metadata": {"seen": {None: 1, True: 2, 3: 4}}}
    (fact,) = cogc.compile([source], task="When do backups run?", budget=200).to_dict()["facts"]
    assert fact["metadata"] == {"seen": {"null": 1, "true": 2, "3": 4}}


def test_the_receipt_needs_the_callers_tokenizer_no_longer_than_the_call():
    class Words:
        name, is_closed = "words", False

        def count(self, text):
            assert not self.is_closed
            return len(text.split())

    package = cogc.compile(["The port is 8443."], tokenizer=(tokenizer := Words()))
    tokenizer.is_closed = True
    assert package.receipt.source_token_estimate == 4


def test_conditions_may_be_any_iterable():
    assert cogc.compile([], stop_conditions={"late": "It is late."}.values()).stop_conditions == ("It is late.",)
