import json
import os
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.commands import cogc_says

from cogc.integrations.claude_code import install

PERSONAL, SHARED = Path(".claude/settings.local.json"), Path(".claude/settings.json")
THEIR_HOOK = {"matcher": "Edit", "hooks": [{"type": "command", "command": "prettier --write ."}]}
THEIRS = {"permissions": {"deny": ["Read(.env)"]}, "hooks": {"PostToolUse": [THEIR_HOOK]}, "env": {"CITY": "Zürich"}}
SAVED_AS = {
    "usual": json.dumps(THEIRS, indent=2, ensure_ascii=False) + "\n",
    "one line": json.dumps(THEIRS),
    "windows": "\ufeff" + json.dumps(THEIRS, indent="\t").replace("\n", "\r\n"),
    "by hand": '{ "cleanupPeriodDays": 1.50e1,\n\n   "hooks": {"Stop": [], "SessionStart": [{"matcher": "x"}]} }\n\n',
    "names the hook": '{"permissions": {"allow": ["Bash(cogc hook claude-code)"]}}',
    "empty hooks": '{"hooks": {}}',
    "null hooks": '{"hooks": null}',
    "empty object": "{}\n",
    "empty file": "",
}


def tree():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def save(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())


def test_a_bare_project_is_left_bare():
    assert '+    "SessionStart": [' in cogc_says("install", "claude-code", "--dry-run")
    assert tree() == {}
    cogc_says("install", "claude-code")
    assert "disable-model-invocation: true" in Path(".claude/commands/cogc-memory.md").read_text()
    installed = tree()
    assert cogc_says("install", "claude-code") == "already installed\n"
    cogc_says("uninstall", "claude-code", "--dry-run")
    assert tree() == installed
    cogc_says("uninstall", "claude-code")
    assert tree() == {}
    assert cogc_says("uninstall", "claude-code") == "not installed here\n"


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("path", "flags"), [(PERSONAL, []), (SHARED, ["--shared"])])
def test_uninstall_gives_the_same_bytes_back(path, flags, text):
    save(path, text)
    before = tree()
    cogc_says("install", "claude-code", *flags)
    assert {"SessionStart", "UserPromptSubmit", "PostToolUse"} <= json.loads(path.read_bytes())["hooks"].keys()
    cogc_says("uninstall", "claude-code")
    assert tree() == before
    assert not list(Path(os.environ["COGC_HOME"]).glob("installs/*"))


def test_an_empty_event_and_a_hook_built_around_ours_are_the_users():
    save(PERSONAL, '{"hooks": {"Stop": []}}')
    cogc_says("install", "claude-code")
    settings = json.loads(PERSONAL.read_bytes())
    (wrapped,), (edited,) = settings["hooks"]["UserPromptSubmit"], settings["hooks"]["SessionStart"]
    wrapped["hooks"][0]["command"] = "tee -a prompts.log | cogc hook claude-code"
    edited["hooks"][0]["command"] = "COGC_HOME=/data uvx cogc hook claude-code"
    save(PERSONAL, json.dumps(settings))
    assert "a hook of yours" in cogc_says("install", "claude-code", code=2)
    cogc_says("uninstall", "claude-code")
    assert json.loads(PERSONAL.read_bytes()) == {"hooks": {"Stop": [], "UserPromptSubmit": [wrapped]}}


def test_the_hook_of_a_python_at_any_path_is_found_again(monkeypatch):
    monkeypatch.setattr("sys.executable", "/opt/Ada's tools; v2/python")
    cogc_says("install", "claude-code")
    cogc_says("uninstall", "claude-code")
    assert tree() == {}


def test_install_adds_hooks_and_nothing_else():
    save(SHARED, SAVED_AS["usual"])
    cogc_says("install", "claude-code", "--shared")
    settings = json.loads(SHARED.read_bytes())
    assert settings | {"hooks": THEIRS["hooks"]} == THEIRS
    theirs, ours = settings["hooks"]["PostToolUse"]
    assert theirs == THEIR_HOOK and ours["hooks"][0]["command"] == "cogc hook claude-code; exit 0"
    assert "PreToolUse" not in settings["hooks"] and not Path(os.environ["COGC_HOME"]).exists()
    assert "would run twice" in cogc_says("install", "claude-code", code=2)


def test_what_the_user_changed_since_the_install_is_kept():
    save(PERSONAL, SAVED_AS["one line"])
    cogc_says("install", "claude-code")
    settings = json.loads(PERSONAL.read_bytes()) | {"model": "small"}
    settings["hooks"]["SessionStart"][0]["hooks"].append({"type": "command", "command": "date"})
    save(PERSONAL, json.dumps(settings))
    cogc_says("uninstall", "claude-code")
    hooks = THEIRS["hooks"] | {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}
    assert json.loads(PERSONAL.read_bytes()) == THEIRS | {"model": "small", "hooks": hooks}


def test_a_second_install_follows_a_moved_python(monkeypatch):
    cogc_says("install", "claude-code")
    monkeypatch.setattr("sys.executable", "/opt/my tools/python")
    cogc_says("install", "claude-code")
    (group,) = json.loads(PERSONAL.read_bytes())["hooks"]["SessionStart"]
    assert group["hooks"][0]["command"].startswith("'/opt/my tools/python' ")


def test_a_link_stays_a_link_and_a_private_file_private():
    save(real := Path("dotfiles/claude.json"), SAVED_AS["usual"])
    real.chmod(0o600)
    PERSONAL.parent.mkdir()
    PERSONAL.symlink_to(real.resolve())
    cogc_says("install", "claude-code")
    assert PERSONAL.is_symlink() and "cogc hook" in real.read_text() and stat.S_IMODE(real.stat().st_mode) == 0o600


@pytest.mark.parametrize("text", ['{"a": 1,}', "// ours\n{}", "[]", '{"hooks": [1]}', '{"hooks": {"Stop": "date"}}'])
def test_settings_that_cannot_be_read_are_not_touched(text):
    save(PERSONAL, text)
    before = tree()
    assert str(PERSONAL) in cogc_says("install", "claude-code", code=2)
    assert tree() == before


def test_the_user_s_own_command_of_that_name_is_not_touched():
    Path(".claude/commands").mkdir(parents=True)
    Path(".claude/commands/cogc-memory.md").write_text("mine")
    before = tree()
    assert "is not cogc's" in cogc_says("install", "claude-code", code=2)
    cogc_says("uninstall", "claude-code")
    assert tree() == before


def test_on_windows_the_hook_needs_no_shell():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(install, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
        cogc_says("install", "claude-code")
        assert cogc_says("install", "claude-code") == "already installed\n"
    (group,) = json.loads(PERSONAL.read_bytes())["hooks"]["PostToolUse"]
    (hook,) = group["hooks"]
    done = subprocess.run([hook["command"], *hook["args"]], input="{}", capture_output=True, text=True, check=True)
    assert "no hook_event_name" in done.stdout and "PowerShell" in group["matcher"]
    cogc_says("uninstall", "claude-code")
    assert tree() == {}
