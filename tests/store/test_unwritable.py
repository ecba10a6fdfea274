"""A store on a read-only mount, and on a full disk. Each test runs in a private mount namespace."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LOG = "".join(f"10:00:{n % 60:02} INFO worker {n} took {n * n * 7919 % 100_003} ms\n" for n in range(20_000))
PRELUDE = f"""
cogc() {{ "{sys.executable}" -m cogc "$@"; }}
mkdir -p "$COGC_HOME" && mount -t tmpfs -o size=2m none "$COGC_HOME"
read_only() {{ mount -o remount,ro,bind "$COGC_HOME"; }}
fill() {{ cat /dev/zero > "$COGC_HOME/filler" 2>/dev/null; }}
keep() {{ handle=$(cogc shrink app.log --budget 60 | grep -o 'expand [0-9a-f]*' | cut -c8-); }}
"""
# A process that ends without closing the store leaves its log behind.
KILLED = f"""handle=$("{sys.executable}" -c 'import cogc, os
store = cogc.Store.open(os.environ["COGC_HOME"])
print(cogc.shrink(open("app.log").read(), store=store).handle, flush=True)
os._exit(0)'); rm "$COGC_HOME"/*-shm"""


@pytest.fixture
def shell():
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs a private mount, from `unshare -rm`")
    Path("app.log").write_text(LOG)
    Path("notes.md").write_text("Backups run at two.\n")
    return lambda script: subprocess.run(
        ["unshare", "-rm", "sh", "-c", PRELUDE + script], capture_output=True, text=True
    )


@pytest.mark.parametrize("keep", ["keep", KILLED], ids=["closed", "killed"])
@pytest.mark.parametrize("fault", ["read_only", "fill"])
def test_a_handle_still_expands(shell, keep, fault):
    done = shell(f"{keep}; {fault}; cogc expand $handle")
    assert done.stdout == LOG, done.stderr


@pytest.mark.parametrize(("fault", "cause"), [("read_only", "it is read-only"), ("fill", "the disk is full")])
def test_a_write_names_the_cause_and_loses_nothing(shell, fault, cause):
    done = shell(f"keep; {fault}; head -n 5000 app.log | cogc shrink --budget 60")
    assert cause in done.stderr
    assert done.stdout == "".join(LOG.splitlines(True)[:5000])


def test_a_full_disk_locks_nobody_out_and_the_store_works_again_once_there_is_space(shell):
    Path("two.py").write_text(
        "import cogc, os\n"
        "first, second = (cogc.Store.open(os.environ['COGC_HOME']) for _ in range(2))\n"
        "print(first.info().originals, second.info().originals)\n"
        "os.remove(os.environ['COGC_HOME'] + '/filler')\n"
        "cogc.shrink(open('app.log').read()[:9000], budget=60, store=first)\n"
        "print(second.info().originals)\n"
    )
    done = shell(f'keep; fill; "{sys.executable}" two.py && fill; cogc compile . --task backups')
    assert done.stdout.startswith("1 1\n2\n") and "Backups run at two." in done.stdout, done.stderr
    assert "locked" not in done.stderr


def test_a_purge_frees_a_full_disk(shell):
    done = shell('keep; fill; cogc store purge --all && cogc memory remember "Use tabs." && cogc expand $handle')
    assert "purged: originals 1" in done.stdout, done.stderr
    assert "was purged" in done.stderr


@pytest.mark.parametrize("before", ["keep", "true"], ids=["a store", "no store"])
def test_a_compile_that_leaves_nothing_out_needs_no_store(shell, before):
    done = shell(f"{before}; read_only; cogc compile notes.md --task backups")
    assert done.returncode == 0 and "Backups run at two." in done.stdout, done.stderr


def test_a_store_that_cannot_be_migrated_is_still_read(shell):
    older = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('DELETE FROM migrations WHERE number > 5')"
    )
    store = Path(os.environ["COGC_HOME"], "store.db")
    done = shell(
        f'keep; "{sys.executable}" -c "{older}; db.commit(); db.close()" {store}; read_only; cogc expand $handle'
    )
    assert done.stdout == LOG, done.stderr
