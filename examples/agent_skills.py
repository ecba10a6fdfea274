"""Copy the skills into a throwaway project, and run the `cogc` skill's script from there, as an agent would.

uv run python examples/agent_skills.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

REQUEST = Path(__file__).with_name("incident-triage.json")

with tempfile.TemporaryDirectory() as temporary:
    skills = Path(temporary, ".claude/skills")
    os.environ["COGC_HOME"] = str(Path(temporary, "store"))
    subprocess.run([sys.executable, "-m", "cogc", "skill", "install", skills], check=True)
    subprocess.run([sys.executable, skills / "cogc/scripts/compile_context.py", "--input", REQUEST], check=True)
