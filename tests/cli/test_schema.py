import json

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from cogc.cli import main
from cogc.cli.formats import TYPES

FULL = {
    "task": "deploy the cache",
    "token_budget": 200,
    "sources": [
        {"id": "rule", "text": "Keep port 8443.", "criticality": 0, "metadata": {"n": 1}},
        {"id": "a", "text": "The cache lifetime is 5 minutes."},
        {"id": "b", "text": "The cache lifetime is 9 minutes."},
        {"id": "c", "text": "Apples grow on trees. " * 200},
    ],
    "procedures": [{"id": "p", "steps": ["Deploy it."], "triggers": ["deploy the cache"]}],
}


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, arguments, input=json.dumps(stdin), catch_exceptions=False)


def validator(name):
    return Draft202012Validator(json.loads(run("schema", name).stdout))


@pytest.mark.parametrize("name", TYPES)
def test_each_schema_is_a_valid_one(name):
    Draft202012Validator.check_schema(validator(name).schema)
    assert name in run("schema").stdout.split()


@pytest.mark.parametrize(
    ("change", "accepted"),
    [
        ({}, True),
        ({"token_budget": "1200", "goal": None, "comment": "ignored"}, True),
        ({"sources": ["bare text", {"text": "no id"}, {"id": 1.5, "text": 7, "criticality": "c0"}]}, True),
        ({"sources": "one text", "stop_conditions": "one condition", "success_conditions": [404]}, True),
        ({"target": "qwen-4b"}, True),
        ({"target": {"instruction_depth": "High", "context_budget": "900", "notes": "be brief"}}, True),
        ({"procedures": [{"id": 1, "steps": "one", "verified": "false", "level": "Subtask"}]}, True),
        ({"token_budget": 0}, False),
        ({"token_budget": "plenty"}, False),
        ({"sources": [{"id": "no text"}]}, False),
        ({"sources": [{"text": None}]}, False),
        ({"sources": {"id": "text"}}, False),
        ({"task": ["a", "b"]}, False),
        ({"target": {"instruction_depth": "deep"}}, False),
        ({"procedures": [{"id": "no steps"}]}, False),
    ],
)
def test_the_request_schema_agrees_with_the_product(change, accepted):
    assert validator("request").is_valid(FULL | change) == accepted
    assert run("validate", "-i", "-", stdin=FULL | change).exit_code == (0 if accepted else 2)


def test_the_other_schemas_describe_what_is_printed():
    package = json.loads(run("compile", "-i", "-", "--format", "json", stdin=FULL).stdout)
    printed = {
        "package": package,
        "receipt": package["receipt"],
        "fidelity": package["fidelity"],
        "profile": package["target_profile"],
        "validation": json.loads(run("validate", "-i", "-", stdin=FULL).stdout),
    }
    for name, value in printed.items():
        validator(name).validate(value)
        assert validator(name).schema["properties"].keys() == value.keys()
