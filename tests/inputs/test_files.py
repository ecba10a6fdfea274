import random
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogc.errors import InputError
from cogc.inputs.files import decode, is_binary, read_text
from cogc.settings import Limits

WESTERN = "Café “déjà vu” costs €3.\r\nDer Baum ist „groß“, für Bäume.\rEnd\n"
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "text", [WESTERN, "plain\n", "我们用一个缓存。\n不要删除。\n", "Привет, мир\n", "a 😀\n" * 3000]
)
def test_unicode_is_read_with_or_without_its_mark(text, mark, encoding):
    data = (mark + text).encode(encoding)
    assert decode(data) == text
    assert not is_binary(data)


def test_windows_1252_is_read_even_where_it_looks_like_utf8():
    assert decode(WESTERN.encode("cp1252")) == WESTERN


def test_a_stray_byte_spoils_only_itself():
    assert decode("naïve 缓存 ".encode() + b"caf\xe9 \x81 " + "→".encode()) == "naïve 缓存 café \ufffd →"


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
