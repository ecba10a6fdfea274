"""Time and peak memory of `cogc shrink` on large input: python benchmarks/large_log.py [MEGABYTES...]

Each figure is a fresh process that reads a file, stores it and prints 1,000 tokens. One line in the middle of each
input must survive. Exits 1 if it does not, or if a run takes 1 GB of memory. Needs Linux or macOS.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SIZES = (1, 10, 100)
MOST_BYTES = 10**9
NEEDLE = "ERROR checksum mismatch in ledger segment"
EVENTS = ("INFO served /cart/{} in {} ms", "DEBUG cache hit for key {:x} after {} probes", "WARN slow query {}: {} ms")
LETTERS = (b"abcdefghilmnoprstu   " * 13)[:256]


def service(chance: random.Random) -> str:
    time = f"2031-03-04 09:{chance.randrange(60):02}:{chance.randrange(60):02}"
    return f"{time} {chance.choice(EVENTS).format(chance.getrandbits(40), chance.randrange(900))}\n"


def unlike(chance: random.Random) -> str:
    return chance.randbytes(80).translate(LETTERS).decode() + "\n"


# What each input is made of, and the options that it is read with.
INPUTS: dict[str, tuple[Callable[[random.Random], str], list[str]]] = {
    "service log": (service, []),
    "coloured, with emoji": (lambda chance: f"\x1b[32m{service(chance)[:-1]}\x1b[0m 🚀\n", []),
    "no two lines alike": (unlike, ["--as", "log"]),
    "plain lines": (unlike, ["--as", "lines", "--query", "checksum"]),
    "one line": (lambda chance: service(chance)[:-1], ["--as", "lines", "--query", "checksum mismatch ledger"]),
}


def write(path: Path, line: Callable[[random.Random], str], megabytes: int) -> None:
    chance = random.Random(0)
    with path.open("wb") as file:
        for half in (1, 2):
            while file.tell() < half * megabytes * 10**6 // 2:
                file.write("".join(line(chance) for _ in range(100)).encode())
            if half == 1:
                file.write(f" {NEEDLE} {line(chance)}".encode())


def measure(path: Path, options: list[str]) -> tuple[float, int, bool]:
    """Seconds of CPU, peak bytes, and whether the line survived."""
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "cogc", "shrink", str(path), "--store", store, *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak, status == 0 and NEEDLE.encode() in output


def main() -> None:
    passed = True
    print(f"{'input':22}{'MB':>5}{'CPU s':>8}{'peak MB':>9}  line kept")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "output"
        for name, (line, options) in INPUTS.items():
            for megabytes in map(int, sys.argv[1:] or SIZES):
                write(path, line, megabytes)
                seconds, peak, kept = measure(path, options)
                print(f"{name:22}{megabytes:5}{seconds:8.1f}{peak / 10**6:9.0f}  {'yes' if kept else 'NO'}", flush=True)
                passed &= kept and peak < MOST_BYTES
    sys.exit(not passed)


if __name__ == "__main__":
    main()
