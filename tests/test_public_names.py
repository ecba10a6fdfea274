import ast
import subprocess
import sys
from pathlib import Path

import pytest

import cogc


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
