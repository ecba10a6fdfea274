"""A scripted task for a real coding agent under `cogc wrap`. Run this file in a namespace that has only loopback.

It plays the model, checks each request with a count of its own, and prints what it saw as JSON.
"""

import json
import operator
import os
import re
import subprocess
import sys
from itertools import accumulate, takewhile
from pathlib import Path
from typing import ClassVar

from support.provider import Provider, Raw, Say
from support.streams import events
from support.wire import Rejected, unmarked, validate

STEPS, EXPAND_AT, BUDGET = 60, (25, 50), 30_000
BILLED_STEPS, LOOK_BACK = 70, 20
TASK = "Read the fee modules and their logs, one at a time, and then say which bound is wrong."
COGC = [sys.executable, "-m", "cogc"]
_HANDLE = re.compile(r"expand ([0-9a-f]{8,})")
_PIECE = re.compile(r"[A-Za-z]{1,9}|\d{1,3}|[^\w\s]{1,4}")


def tokens(value):
    """A count that owes nothing to cogc: a token for each short run of letters, digits or marks in any string."""
    if isinstance(value, dict):
        value = [
            each
            for key, each in value.items()
            if key not in ("id", "type", "role", "encrypted_content", "output_config")
        ]
    if isinstance(value, list):
        return sum(map(tokens, value))
    return len(_PIECE.findall(value)) if isinstance(value, str) else 0


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value))


def make_project():
    for n in range(BILLED_STEPS):
        functions = (f"def fee_{n}_{k}(amount):\n    return min(amount * {k}, {n * 100 + k})\n" for k in range(50))
        lines = (f"10:{n:02}:{k % 60:02} worker {k % 7} settled order {n * 1000 + k} in {k} ms" for k in range(90))
        write(Path(f"step_{n}.txt"), "\n".join(lines if n % 2 else functions))


def set_up(client, url, home):
    """Write the settings that a user with a server of their own would have. Returns the arguments and variables."""
    if client == "claude":
        trusted = {str(Path.cwd()): {"hasTrustDialogAccepted": True}}
        write(home / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
        (home / "tmp").mkdir(exist_ok=True)
        off = ("TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER")
        offline = {f"DISABLE_{x}": "1" for x in off}
        offline |= {
            f"CLAUDE_CODE_DISABLE_{x}": "1" for x in ("NONESSENTIAL_TRAFFIC", "OFFICIAL_MARKETPLACE_AUTOINSTALL")
        }
        own = {"ANTHROPIC_BASE_URL": url.removesuffix("/v1"), "ANTHROPIC_API_KEY": "dummy", "TMPDIR": str(home / "tmp")}
        flags = ["--permission-mode", "default", "--allowedTools=Bash,Read,Edit", "--output-format", "json"]
        return ["claude", "--", "-p", TASK, *flags], offline | own
    if client in ("codex", "codex-login"):
        own = f'model_provider = "own"\n[model_providers.own]\nname = "own"\nbase_url = "{url}"\nenv_key = "OWN_KEY"'
        offline = "plugins = false\nremote_plugin = false\napps = false\ndaemon_auto_start = false"
        provider = own if client == "codex" else f'openai_base_url = "{url}"'
        quiet = f"[analytics]\nenabled = false\n[feedback]\nenabled = false\n[features]\n{offline}"
        write(home / ".codex/config.toml", f"check_for_update_on_startup = false\n{provider}\n{quiet}\n")
        if client == "codex-login":
            write(home / ".codex/auth.json", {"OPENAI_API_KEY": "dummy"})
        flags = ["--skip-git-repo-check", "--sandbox", "danger-full-access", "-c", 'model_reasoning_effort="low"']
        return ["codex", "--", "exec", *flags, TASK], {"OWN_KEY": "dummy"}
    if client == "opencode":
        models = {"mock": {"limit": {"context": 32_768, "output": 2000}}}
        own = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": "dummy"}, "models": models}
        config = {"$schema": "https://opencode.ai/config.json", "provider": {"own": own}}
        write(home / ".config/opencode/opencode.json", config)
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return ["opencode", "--", "run", "--pure", "-m", "own/mock", TASK], {f"OPENCODE_DISABLE_{x}": "1" for x in off}
    if client == "pi":
        models = [{"id": "mock", "contextWindow": 32_768, "maxTokens": 2000}]
        own = {"baseUrl": url.removesuffix("/v1"), "api": "anthropic-messages", "apiKey": "dummy", "models": models}
        write(home / ".pi/agent/models.json", {"providers": {"own": own}})
        return ["pi", "--", "--model", "own/mock", "-p", TASK], {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    if client == "mini":
        offline = {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "MSWEA_CONFIGURED": "1",
            "MSWEA_COST_TRACKING": "ignore_errors",
        }
        flags = ["-y", "--exit-immediately", "-m", "openai/mock", "-o", "run.json", "-t", TASK]
        return ["mini", "--", *flags], offline | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "dummy"}
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "openai"}},
        "model": {"name": "mock"},
        "modelProviders": {"openai": [{"id": "mock", "envKey": "OWN_KEY", "baseUrl": url}]},
    }
    write(home / ".qwen/settings.json", settings)
    return ["qwen", "--", "--yolo", "-p", TASK], {"OWN_KEY": "dummy"}


class MarkedCache:
    """Anthropic's prompt cache. Each marker writes an entry, and finds an earlier one only a few blocks back."""

    def __init__(self):
        self.entries = set()

    def usage(self, body):
        blocks = [*body.get("tools", ()), *_blocks(body.get("system"))]
        blocks += [block for message in body["messages"] for block in _blocks(message["content"])]
        prefixes = list(accumulate(blocks, lambda last, block: hash((last, str(unmarked(block)))), initial=0))
        sizes = list(accumulate((tokens(unmarked(block)) for block in blocks), initial=0))
        markers = [end for end, block in enumerate(blocks, 1) if "cache_control" in block]
        markers += [len(blocks)] if "cache_control" in body else []
        searched = (end for marker in markers for end in range(max(0, marker - LOOK_BACK), marker + 1))
        read = max((sizes[end] for end in searched if prefixes[end] in self.entries), default=0)
        self.entries.update(prefixes[end] for end in markers)
        kept = sizes[max(markers, default=0)]
        cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": kept - read}
        return {"input_tokens": sizes[-1] - kept, "output_tokens": 30} | cache


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class Model:
    """Reads one file a step, expands a handle twice on the way, and then answers."""

    listings: ClassVar = {}

    def __init__(self, client, steps=STEPS, expand_at=EXPAND_AT):
        self.client, self.steps, self.expand_at = client, steps, expand_at
        self.step, self.asked, self.last, self.cache = 0, None, [], MarkedCache()
        self.seen = {"sizes": [], "rewrites": 0, "invalid": [], "expansions": [], "other_requests": 0, "keys": []}

    def prepare(self, home):
        """Add to the client's settings."""

    def __call__(self, request):
        if request.method != "POST":
            return Raw(404)
        if "count_tokens" in request.path:
            return Raw(200, {"input_tokens": tokens(request.body)})
        whole = json.dumps(request.body)
        if TASK not in whole or not (request.body.get("tools") or "additional_tools" in whole):
            self.seen["other_requests"] += 1
            return Say("A title")
        usage = self._usage(request, self._check(request))
        self.step += 1
        if self.step > self.steps:
            ending = [("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})] * (self.client == "mini")
            return Say("The bound in fee_7_3 is wrong.", ending, usage=usage)
        handles = _HANDLE.findall(json.dumps(request.messages))
        self.asked = handles[-1] if handles and self.step in self.expand_at else None
        if "additional_tools" in whole:
            return self._script(usage)
        names = [tool.get("name") or tool.get("function", {}).get("name", "") for tool in request.body["tools"]]
        if self.asked and self.client == "mini":
            named = re.findall(r"run in the shell: ([\w ]+)", json.dumps(request.messages))[-1]
            self.asked, call = named.split()[-1], ("bash", {"command": f"{named} --lines 1-30"})
        elif self.asked:
            call = next(name for name in names if name.endswith("expand")), {"handle": self.asked, "lines": "1-30"}
        elif self.client == "claude":
            call = self._claude_call(self.step - 1)
        else:
            shell = next(name for name in names if name in ("bash", "run_shell_command"))
            call = shell, {"command": f"cat step_{self.step - 1}.txt", "description": "Read the next file"}
        return Say(f"Step {self.step}.", [call], usage=usage)

    def _claude_call(self, n):
        """It prints each log and reads each module, and now and then edits the module that it has just read."""
        if n % 6 == 5:
            line = f"def fee_{n - 1}_7(amount):"
            return "Edit", {
                "file_path": os.path.abspath(f"step_{n - 1}.txt"),
                "old_string": line,
                "new_string": line.replace("amount", "total"),
            }
        if n % 2:
            return "Bash", {"command": f"grep settled step_{n}.txt", "description": "Read the next log"}
        return "Read", {"file_path": os.path.abspath(f"step_{n}.txt")}

    def _check(self, request):
        keys = ("system", "instructions", "tools", "messages", "input")
        size = tokens(unmarked([request.body.get(key) for key in keys]))
        self.seen["sizes"].append(size)
        self.seen["keys"] = [request.headers.get("x-api-key") or request.headers.get("authorization")]
        try:
            # Claude Code sends a system message with no content to change a setting.
            validate(
                request.format, [each for each in request.messages if each.get("role") != "system" or each["content"]]
            )
        except Rejected as error:
            self.seen["invalid"].append(f"step {self.step}: {error}")
        if self.asked:
            wanted = subprocess.run([*COGC, "expand", self.asked, "--lines", "1-30"], capture_output=True, text=True)
            last = next(each for each in reversed(request.messages) if each.get("role") != "system")
            newest = json.dumps(json.loads(last["content"]) if self.client == "mini" else last, ensure_ascii=False)
            lines = [json.dumps(line, ensure_ascii=False)[1:-1] for line in wanted.stdout.splitlines()]
            self.seen["expansions"].append(bool(lines) and all(line in newest for line in lines))
        write(Path.home() / "last-request.json", request.body)
        return size

    def _usage(self, request, size):
        """The figures of a provider whose prompt cache holds what this request shares with the last one."""
        messages = unmarked(request.messages)
        shared = sum(takewhile(bool, map(operator.eq, self.last, messages)))
        self.seen["rewrites"] += shared < len(self.last)
        new, self.last = tokens(messages[shared:]) if self.last else size, messages
        if request.format == "anthropic":
            return self.cache.usage(request.body)
        given, made = ("prompt", "completion") if request.format == "chat" else ("input", "output")
        cache = {f"{given}_tokens_details": {"cached_tokens": size - new, "cache_write_tokens": new}}
        return {f"{given}_tokens": size, f"{made}_tokens": 30, "total_tokens": size + 30} | cache

    def _script(self, usage):
        """Codex's code mode, in which each call is a script."""
        code = f'text((await tools.exec_command({{cmd: "cat step_{self.step - 1}.txt"}})).output);'
        if self.asked:
            arguments = json.dumps({"handle": self.asked, "lines": "1-30"})
            code = f"text((await tools.mcp__cogc_wrap__expand({arguments})).content[0].text);"
        return self.script_reply(code, usage)

    def script_reply(self, code, usage):
        call = {"type": "custom_tool_call", "call_id": f"call_{self.step}", "name": "exec", "input": code}
        reply = {"id": f"reply_{self.step}", "status": "completed", "output": [call], "usage": usage}
        return Raw(200, events("responses", reply), {"Content-Type": "text/event-stream"})


def run(model, wrap_options):
    """The task from its start, under `cogc wrap` with these options, or with None by itself. Then a replay of it."""
    make_project()
    with Provider(default=model) as provider:
        (client, _, *arguments), variables = set_up(model.client, provider.url, Path.home())
        provider.listings = model.listings
        model.prepare(Path.home())
        command = [client] if wrap_options is None else [*COGC, "wrap", *wrap_options, client, "--"]
        done = subprocess.run(
            [*command, *arguments], env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True
        )
    # mini-swe-agent keeps no transcripts in its home.
    saved = ["run.json"] if client == "mini" else []
    replayed = subprocess.run([*COGC, "replay", *saved, "--format", "json"], capture_output=True, text=True)
    ending = {"code": done.returncode, "stdout": done.stdout.decode()[-6000:], "stderr": done.stderr.decode()[-1500:]}
    return model.seen | ending | {"replay": replayed.stdout or replayed.stderr}


def run_with_hooks():
    """Claude Code by itself with cogc's hooks: a long output, a compaction, a command. The last request of each."""

    def model(request):
        if "count_tokens" in request.path or request.method != "POST":
            return Raw(404)
        if "tool_result" in json.dumps(request.messages) or len(request.messages) > 2:
            return Say("<summary>Nothing is wrong so far.</summary>")
        return Say(calls=[("Bash", {"command": "seq -f 'order %g was settled' 3000; echo ERROR order 7 is lost"})])

    subprocess.run([*COGC, "install", "claude-code"], check=True, capture_output=True)
    seen = []
    with Provider(default=model) as provider:
        (client, _, _, _, *flags), variables = set_up("claude", provider.url, Path.home())
        for words in (["Audit the orders. Never edit vendor/acme."], ["/compact", "-c"], ["/cogc-memory list", "-c"]):
            command = [client, "-p", *words, *flags]
            subprocess.run(
                command, env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True, check=True
            )
            seen.append(provider.requests[-1].text)
    return seen


def main(client, task="budget"):
    """The tasks: "budget" and "window" are one run, "bill" is one without cogc and one with it, and "hooks"."""
    interfaces = [line.partition(":")[0].strip() for line in Path("/proc/net/dev").read_text().splitlines()[2:]]
    assert "lo" in interfaces and not Path("/proc/net/route").read_text().splitlines()[1:], "the network is reachable"
    if task == "bill":
        print(json.dumps([run(Model(client, BILLED_STEPS, ()), options) for options in (None, [])]))
    elif task == "window":
        from support import small_window

        print(json.dumps(run(small_window.Model(client), [])))
    elif task == "hooks":
        print(json.dumps(run_with_hooks()))
    else:
        print(json.dumps(run(Model(client), ["--budget", str(BUDGET)])))


if __name__ == "__main__":
    main(*sys.argv[1:])
