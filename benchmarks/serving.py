"""`cogc serve` as a process of its own, for the proxy's benchmarks."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path


def cogc(home, *arguments, **options):
    command = [sys.executable, "-m", "cogc", *arguments]
    return subprocess.Popen(command, env=os.environ | {"COGC_HOME": home}, cwd=home, **options)


@contextmanager
def proxy_process(upstream, home, *flags):
    """The URL and the process of a proxy on a free port."""
    log = Path(home, "proxy.log")
    with (
        log.open("w") as stderr,
        cogc(home, "serve", "--upstream", upstream, "--port", "0", *flags, stderr=stderr) as run,
    ):
        try:
            while not (listening := re.search(r"listening on (\S+),", log.read_text())):
                if run.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            yield listening[1], run
        finally:
            run.terminate()
