import re

import pytest
from click.testing import CliRunner
from support.logs import service_lines, text_of

from cogc.cli import main

LOG = text_of(service_lines(500), "2031-03-04 09:51:57 ERROR café is closed", service_lines(500))


def cogc(*arguments, data=None):
    return CliRunner().invoke(main, arguments, input=data)


def handle_of(result):
    return re.search(r"expand ([0-9a-f]+)", result.stdout)[1]


@pytest.mark.parametrize(
    "data", [b"", b"no line end", b"a\r\n\x1b[1m\xff\0", "wide\n".encode("utf-16"), b"\xef\xbb\xbfx"]
)
def test_small_input_passes_byte_for_byte(data, project):
    result = cogc("shrink", data=data)
    assert (result.exit_code, result.stdout_bytes, result.stderr) == (0, data, "")
    assert list((project.parent / "home").iterdir()) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_shrunk_and_expanded(encoding, project, count):
    (project / "out.txt").write_bytes(LOG.encode(encoding))
    result = cogc("shrink", "out.txt", "--budget", "200", "--query", "block 77", "--as", "log")
    assert count(result.stdout) <= 200
    assert "café is closed" in result.stdout
    assert "block 77 " in result.stdout
    assert cogc("expand", handle_of(result)).stdout == LOG


def test_bytes_that_are_not_text_come_back_through_the_handle():
    data = bytes(range(256)) * 200
    assert cogc("expand", handle_of(cogc("shrink", data=data))).stdout_bytes == data


def test_if_storing_fails_the_input_goes_out_whole(project):
    (project / "taken").touch()
    result = cogc("shrink", "--store", "taken", data=LOG)
    assert (result.exit_code, result.stdout) == (3, LOG)
    assert "goes out whole" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("gone.log",), 2, "cannot read gone.log"),
        (("--as", "lgo"), 2, "unknown content type 'lgo'"),
        (("--profile", "huge"), 2, "unknown profile 'huge'"),
        (("--budget", "0"), 2, "--budget"),
        (("--budget", "2"), 3, "give at least"),
    ],
)
def test_errors_name_the_cause(arguments, code, message):
    result = cogc("shrink", *arguments, data=LOG)
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr
