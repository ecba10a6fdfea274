import os
import random
import re
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import run

from cogc.errors import InputError
from cogc.inputs.files import decode, is_binary, read_text
from cogc.settings import Limits

WESTERN = "Café “déjà vu” costs €3.\r\nDer Baum ist „groß“, für Bäume.\rEnd\n"
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "text", [WESTERN, "plain\n", "我们用一个缓存。\n不要删除。\n", "Привет, мир\n", "ok 😀\n" * 3000]
)
def test_unicode_is_read_with_or_without_its_mark(text, mark, encoding):
    data = (mark + text).encode(encoding)
    assert decode(data) == text
    assert not is_binary(data)


def test_windows_1252_is_read_even_where_it_looks_like_utf8():
    assert decode(WESTERN.encode("cp1252")) == WESTERN


LEGACY = {
    "gbk": "不要重启数据库。\n",
    "shift_jis": "データベースを再起動しないでください。\n",
    "cp1251": "ERROR: Файл не найден, проверьте путь\n",
    "euc-kr": "데이터베이스를 다시 시작하지 마십시오.\n",
    "cp1252": "Größe: 5 µm, 20 °C, £5\n",
}


@pytest.mark.parametrize("encoding", LEGACY)
@pytest.mark.parametrize("lines_before", [0, 2000])
def test_a_legacy_encoding_is_read_and_named(project, encoding, lines_before):
    (project / "app.log").write_bytes(("INFO started\n" * lines_before + LEGACY[encoding] * 3).encode(encoding))
    result = run("compile", "--protect", "app.log", "--budget", 20_000)
    assert LEGACY[encoding] in result.stdout
    assert "read app.log as " in result.stderr and "--encoding" in result.stderr


def test_a_given_encoding_is_used_for_what_is_not_utf8(project):
    (project / "a.txt").write_bytes("Cena: 5 zł".encode("cp1250"))
    (project / "b.txt").write_text("Größe", "utf-8")
    result = run("compile", ".", "--encoding", "cp1250")
    assert "5 zł" in result.stdout and "Größe" in result.stdout and "UTF-8" not in result.stderr
    assert "not an encoding" in run("compile", ".", "--encoding", "base64").stderr


def test_a_shift_jis_log_expands_to_its_text(project):
    log = "".join(f"{n} {LEGACY['shift_jis']}" for n in range(200))
    (project / "app.log").write_bytes(log.encode("shift_jis"))
    handle = re.search(r"expand (\w+)", run("shrink", "app.log", "--budget", 100).stdout)[1]
    assert run("expand", handle).stdout == log


def test_a_stray_byte_spoils_only_itself():
    assert decode("naïve 缓存 ".encode() + b"caf\xe9 \x81 " + "→".encode()) == "naïve 缓存 café \ufffd →"


def test_a_stray_nul_does_not_change_the_encoding():
    assert decode("Zoë runs the café.\0\n".encode()) == "Zoë runs the café.\0\n"


def test_names_between_nuls_are_not_utf16():
    assert decode(b"src/a.py\0src/bc.py\0x\0\n") == "src/a.py\0src/bc.py\0x\0\n"


@given(st.binary())
def test_any_bytes_become_valid_text(data):
    assert decode(data).encode().decode() == decode(data)


def test_binary_is_told_from_a_log_with_terminal_codes():
    assert is_binary(zlib.compress(random.Random(1).randbytes(4000)))
    assert is_binary(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01")
    assert is_binary(bytes(1000))
    assert is_binary(b"%PDF-1.4\n1 0 obj\n")
    assert not is_binary(b"\x1b[31mfailed\x1b[0m\0\b\b\n")
    assert not is_binary(b"")


def test_the_size_limit_is_exact_and_named(project):
    (project / "a.txt").write_text("x" * 10_000)
    assert len(read_text("a.txt", Limits(input_bytes=10_000))) == 10_000
    with pytest.raises(InputError, match=r"a\.txt is over 9,999 bytes.*limits\.input_bytes"):
        read_text("a.txt", Limits(input_bytes=9_999))


def test_what_is_typed_at_a_terminal_ends_at_the_first_end_of_input(monkeypatch):
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        keys.write(b"first\n\x04later\n\x04\x04")
        assert read_text("-", Limits()) == "first\n"
