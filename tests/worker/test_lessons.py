import json
from pathlib import Path

from support.commands import cogc_says, run

import cogc


def step(said, tool, arguments, result="ok", failed=False):
    call = {"type": "tool_use", "id": "c", "name": tool, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": "c", "content": result, "is_error": failed}
    blocks = [{"type": "text", "text": said}, call] if said else [call]
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": [answer]}]


def save(*steps):
    request = {"role": "user", "content": "Release the billing service."}
    Path("run.json").write_text(json.dumps([request, *(message for each in steps for message in each)]))


RUN = [
    step("I will look first.", "Read", {"file_path": "/home/ann/shop/VERSION"}),
    step("It is 1.2. Next I bump the version:", "Edit", {"file_path": "/home/ann/shop/VERSION", "new_string": "1.3"}),
    step("", "Bash", {"command": "make tag"}, "make: V is not set", failed=True),
    step("", "Bash", {"command": "make tag V=1.3"}),
    step("Now I announce it.", "post_notice", {"channel": "releases"}),
]


def proposed(*options):
    entries = json.loads(run("memory", "propose", "--from", "run.json", "--json", *options).stdout)
    return [(each["procedure"]["level"], each["procedure"]["title"], each["procedure"]["steps"]) for each in entries]


def test_a_run_gives_procedures_of_three_levels():
    save(*RUN)
    edit, tag, notice = "Edit: VERSION", "Bash: make tag V=1.3", "post_notice: channel=releases"
    assert proposed() == [
        ("workflow", "Release the billing service.", ['Read: file_path="VERSION"', edit, tag, notice]),
        ("subtask", "Next I bump the version", [edit, tag]),
        ("function", "How to call Bash make", [tag, "This form failed: Bash: make tag"]),
        ("function", "How to call post_notice", [notice]),
    ]
    proposed()
    assert len(cogc.Memory.for_project().proposals()) == 4


def test_only_an_approved_procedure_reaches_a_compile():
    save(*RUN)
    proposed("--title", "release a service")
    compile = ["compile", "--rule", "Be brief.", "--task", "Release the mail service."]
    assert "make tag" not in cogc_says(*compile)
    workflow = next(each for each in cogc.Memory.for_project().proposals() if each.procedure.level == "workflow")
    assert workflow.sources == ("run.json#3", "run.json#5", "run.json#9", "run.json#11")
    cogc_says("memory", "review", "approve", workflow.id)
    assert "3. Bash: make tag V=1.3" in cogc_says(*compile)


def test_a_run_of_one_stage_is_proposed_once():
    save(RUN[1], RUN[3])
    assert [level for level, _, _ in proposed()] == ["workflow"]


def test_a_secret_is_not_proposed():
    save(step("", "Bash", {"command": "mysql -phunter22 shop"}), RUN[-1])
    result = run("memory", "propose", "--from", "run.json")
    assert "hunter22" not in result.output and "skipped the workflow" in result.stderr
    assert "post_notice" in result.stdout


def test_a_run_without_a_call_that_worked_is_an_error():
    save(RUN[2])
    assert "no tool call that worked" in cogc_says("memory", "propose", "--from", "run.json", code=2)


def test_a_wait_is_no_step_and_a_greeting_or_a_bare_remark_no_title():
    Path("cogc.toml").write_text('[tools]\npoll = { action = "run" }')
    stage = [
        *step("Let me check:", "Bash", {"command": "make build"}, "Still running as job 41."),
        *step("", "poll", {"job": 41}),
        *step("", "Bash", {"command": "make test"}),
        *RUN[-1],
    ]
    texts = {"user": "Hello!", "assistant": "Hello."}.items()
    opening = [{"role": role, "content": text} for role, text in (*texts, ("user", "Release the billing service."))]
    Path("run.json").write_text(json.dumps([*opening, *stage]))
    steps = ["Bash: make build", "Bash: make test", "post_notice: channel=releases"]
    assert proposed()[:-1] == [("workflow", "Release the billing service.", steps)]


def test_paths_are_relative_to_the_folder_that_the_run_worked_in():
    messages = [{"role": "user", "content": "Release the billing service."}, *RUN[1]]
    records = [{"type": each["role"], "cwd": "/home/ann", "message": each} for each in messages]
    Path("run.json").write_text("\n".join(map(json.dumps, records)))
    assert proposed() == [("workflow", "Release the billing service.", ["Edit: shop/VERSION"])]
