import pytest

from cogc.settings import Limits
from cogc.worker.persona import _read_skill


@pytest.mark.parametrize(
    "fields", ["description: Deploy\ntags: [\n a,\n]\n", "description: Deploy\n" + "# note\n" * 300]
)
def test_a_skill_may_open_with_any_yaml(tmp_path, fields):
    (path := tmp_path / "SKILL.md").write_text(f"\n---\n{fields}---\nRun it.\n")
    assert _read_skill(path, Limits()).description == "Deploy"
