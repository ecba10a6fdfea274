import ast
import doctest
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import cogc_says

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
