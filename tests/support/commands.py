from pathlib import Path

from click.testing import CliRunner

from cogc.cli import main

ROOT = Path(__file__).parents[2]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def cogc_says(*arguments, code=0):
    """What a command prints, once it has ended with this code."""
    result = run(*arguments)
    assert result.exit_code == code, result.output
    return result.output
