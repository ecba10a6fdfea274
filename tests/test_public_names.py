import ast
import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Protocol

import pytest
from support.commands import cogc_says
from support.reference import members

import cogc
from cogc.cli import main


@pytest.mark.parametrize("name", cogc.__all__)
def test_a_public_name_loads_and_is_documented(name):
    value = getattr(cogc, name)
    assert value.__name__ == name
    assert value.__doc__


def test_type_checkers_see_the_same_names():
    tree = ast.parse(Path(cogc.__file__).read_text("utf-8"))
    assert sorted(node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname) == cogc.__all__


def test_importing_the_package_loads_nothing_else():
    code = "import sys, cogc; print([name for name in sys.modules if name.startswith('cogc.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("name", cogc.__all__)
def test_a_docstrings_examples_run(name):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(getattr(cogc, name), globs={"cogc": cogc}):
        assert not runner.run(test).failed


def test_the_help_lists_every_command_with_its_whole_description():
    shown = " ".join(cogc_says("--help").split())
    for name in main.list_commands(None):
        first_paragraph = main.get_command(None, name).help.partition("\n\n")[0]
        assert f" {name} {' '.join(first_paragraph.split())}" in shown


def _calls():
    """Each public function and class, and each method of those."""
    for name in cogc.__all__:
        yield name, (value := getattr(cogc, name))
        yield from ((f"{name}.{member}", each) for member, each in members(value) if callable(each))


def _takes_arguments(value):
    return not inspect.isclass(value) or not (issubclass(value, Exception) or Protocol in value.__bases__)


@pytest.mark.parametrize(("name", "value"), list(_calls()))
def test_a_docstring_gives_every_argument_and_field(name, value):
    assert value.__doc__
    arguments = inspect.signature(value).parameters if _takes_arguments(value) else ()
    public = [each for each in arguments if each != "self" and not each.startswith("_")]
    assert [each for each in public if not re.search(rf"`{each}`|^ *{each}: ", value.__doc__, re.MULTILINE)] == []


@pytest.mark.parametrize(
    "name", [name for name in cogc.__all__ if "Args:" in getattr(cogc, name).__doc__ or name.islower()]
)
def test_what_a_user_calls_gives_its_result_its_errors_and_an_example(name):
    value = getattr(cogc, name)
    wanted = {"Args:", "Example:"}
    # A reading only holds what it is given.
    wanted |= set() if name == "Reading" else {"Raises:"}
    wanted |= {"Returns:"} if inspect.isfunction(value) and inspect.signature(value).return_annotation else set()
    assert wanted <= set(value.__doc__.split())
