import subprocess
import sys

import pytest
from support.commands import ROOT


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mcp_client", ["checksum mismatch", "copied block 1501"]),
        ("claude_code_hooks", ["- Always use pnpm", "3 tests were skipped"]),
        ("agent_skills", ["output-economy/SKILL.md", "HARD CONSTRAINTS"]),
    ],
)
def test_an_example_runs(name, expected):
    done = subprocess.run([sys.executable, ROOT / f"examples/{name}.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [text for text in expected if text not in done.stdout] == []
