import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import skills_ref
from support.commands import ROOT, cogc_says

import cogc

NAMES = ["cogc", "output-economy", "stage-handoff"]
REFRESH = "run .ci/refresh-skills"


@pytest.mark.parametrize("name", NAMES)
def test_a_skill_is_valid_and_compact(name, count):
    folder = ROOT / "skill" / name
    assert skills_ref.validate(folder) == []
    text = (folder / "SKILL.md").read_text("utf-8")
    assert count(text) < 1000
    assert all((folder / link).is_file() for link in re.findall(r"\]\((.+?)\)", text))


def test_the_commands_in_the_skills_have_those_options():
    text = "\n".join(page.read_text("utf-8") for page in sorted((ROOT / "skill").rglob("*.md")))
    lines = re.findall(r"(?:`|^)cogc (compile|run|shrink|expand|handoff) ([^`\n]*)", text, re.MULTILINE)
    assert len(lines) > 10
    for name, arguments in lines:
        assert set(re.findall(r"--\w+", arguments)) <= set(re.findall(r"--\w+", cogc_says(name, "--help")))


def test_the_request_in_the_skill_compiles():
    page = (ROOT / "skill/cogc/references/requests.md").read_text("utf-8")
    package = cogc.compile_request(json.loads(re.search(r"```json(.+?)```", page, re.DOTALL)[1]))
    assert package.warnings == () and "Do not change the public API." in package.text


@pytest.mark.parametrize("name", ["request", "package", "packet"])
def test_the_schemas_are_those_of_the_types(name):
    assert (ROOT / f"skill/cogc/references/{name}.schema.json").read_text("utf-8") == cogc_says("schema", name), REFRESH


def test_drift_is_found_and_mended_only_when_asked():
    Path("skills/theirs").mkdir(parents=True)
    cogc_says("skill", "install", "skills")
    assert sorted(os.listdir("skills")) == [*NAMES, "theirs"]
    assert "up to date" in cogc_says("skill", "install", "skills", "--check")

    Path("skills/cogc/SKILL.md").write_text("mine")
    Path("skills/cogc/notes.md").write_text("mine")
    Path("skills/stage-handoff/SKILL.md").unlink()
    found = cogc_says("skill", "install", "skills", "--check", code=1).splitlines()[:3]
    assert found == [
        "changed skills/cogc/SKILL.md",
        "extra skills/cogc/notes.md",
        "missing skills/stage-handoff/SKILL.md",
    ]
    assert "--force" in cogc_says("skill", "install", "skills", code=2)
    assert Path("skills/cogc/SKILL.md").read_text() == "mine"
    cogc_says("skill", "install", "skills", "--force")
    cogc_says("skill", "install", "skills", "--check")


def test_a_folder_that_only_has_a_skills_name_is_never_emptied():
    Path("cogc").mkdir()
    Path("cogc/thesis.txt").write_text("mine")
    assert "not a skill" in cogc_says("skill", "install", ".", "--force", code=2)
    assert os.listdir("cogc") == ["thesis.txt"]


def test_an_edit_behind_a_link_is_not_overwritten():
    cogc_says("skill", "install", "skills")
    Path("skills/cogc/references").symlink_to(Path("skills/cogc/references").rename("mine").resolve())
    Path("mine/results.md").write_text("mine")
    assert "--force" in cogc_says("skill", "install", "skills", code=2)
    assert Path("mine/results.md").read_text() == "mine"


def test_one_skill_is_installed_by_name_and_line_ends_are_not_drift():
    cogc_says("skill", "install", "skills", "output-economy")
    (page,) = Path("skills").rglob("*.md")
    page.write_bytes(page.read_bytes().replace(b"\n", b"\r\n"))
    cogc_says("skill", "install", "skills", "output-economy", "--check")
    assert "use: cogc, output-economy" in cogc_says("skill", "install", "skills", "economy", code=2)


def uv_run(script, *arguments, path):
    """Offline, and with the clone's environment as it is."""
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        pytest.skip("uv is not installed")
    environment = os.environ | {"UV_OFFLINE": "1", "UV_NO_SYNC": "1", "UV_PYTHON": sys.executable, "PATH": path}
    environment.pop("VIRTUAL_ENV", None)
    return subprocess.run([uv, "run", script, *arguments], env=environment, capture_output=True, text=True)


def test_the_script_runs_from_a_clone_with_no_cogc_on_the_path():
    Path("notes.md").write_text("The port is 8099.")
    done = uv_run(ROOT / "skill/cogc/scripts/compile_context.py", "notes.md", "--task", "Which port?", path=os.defpath)
    assert done.returncode == 0 and "The port is 8099." in done.stdout, done.stderr


def test_a_copy_of_the_script_uses_the_installed_cogc():
    cogc_says("skill", "install", "skills")
    script, arguments = "skills/cogc/scripts/compile_context.py", ["--rule", "Never push to main.", "--budget", "2"]
    done = uv_run(script, *arguments, path=f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")
    assert done.returncode == 3 and "Never push to main." in done.stdout, done.stderr
    done = uv_run(script, *arguments, path=os.defpath)
    assert done.returncode == 1 and "cogc is not on the PATH" in done.stderr
