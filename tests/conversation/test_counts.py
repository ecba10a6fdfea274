"""What is counted besides text: pictures, PDFs, sealed reasoning and tools."""

import base64
import random
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogc.conversation.history.meter import Meter
from cogc.conversation.history.wire import read_message
from cogc.text.tokens import bundled_tokenizer

METER = Meter(bundled_tokenizer())


def count(message):
    return METER.message(read_message(message, 0))


def encoded(data):
    return base64.b64encode(data).decode()


def noise(size):
    return encoded(random.Random(0).randbytes(size))


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height) + bytes(300)


def jpeg(width, height):
    metadata = b"\xff\xe2" + struct.pack(">H", 30_002) + bytes(30_000)
    return b"\xff\xd8" + metadata + b"\xff\xc0\0\x11\x08" + struct.pack(">HH", height, width) + bytes(300)


def user(block):
    return {"role": "user", "content": [block]}


PICTURES = {
    "anthropic": lambda data: user({"type": "image", "source": {"media_type": "image/png", "data": data}}),
    "chat": lambda data: user({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}),
    "responses": lambda data: user({"type": "input_image", "image_url": f"data:image/png;base64,{data}"}),
    "generated": lambda data: {"type": "image_generation_call", "id": "ig_1", "result": data},
}


@pytest.mark.parametrize("form", PICTURES)
@pytest.mark.parametrize("picture", [png, jpeg])
@pytest.mark.parametrize(("size", "tokens"), [((280, 280), 100), ((1400, 700), 1250), ((3840, 2160), 4784)])
def test_a_picture_counts_by_its_pixels(form, picture, size, tokens):
    assert tokens < count(PICTURES[form](encoded(picture(*size)))) < tokens + 40


@given(
    st.sampled_from([png(9, 9)[:12], b"\xff\xd8\xff", b"GIF89a", b"RIFF\0\0\0\0WEBP", b"II*\0", b"<svg", b"P1", b"BM"]),
    st.binary(min_size=50),
)
def test_a_damaged_picture_counts_as_some_picture(start, rest):
    assert 0 < count(PICTURES["anthropic"](encoded(start + rest))) < 5000


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_pdf_counts_by_its_pages(is_compressed):
    pages = b"<</Type /Pages /Count 12>>" + b"<</Type/Page/Parent 2 0 R>>" * 12
    body = b"<</Type/ObjStm/N 13/Filter/FlateDecode>>\nstream\n" + zlib.compress(pages) if is_compressed else pages
    file = {"type": "input_file", "file_data": "data:application/pdf;base64," + encoded(b"%PDF-1.7\n" + body)}
    assert 12 * 1500 < count(user(file)) < 12 * 3000


@pytest.mark.parametrize(
    "message",
    [
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": noise(12_000)}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "In short.", "signature": noise(12_000)}]},
        {"role": "assistant", "content": [{"type": "reasoning", "encrypted_content": noise(12_000)}]},
        {"role": "assistant", "content": "", "reasoning": "word " * 3000},
        {"type": "additional_tools", "role": "developer", "tools": [{"description": "word " * 3000}]},
        user({"type": "video_url", "video_url": {"url": "data:video/mp4;base64," + noise(450_000)}}),
    ],
    ids=["omitted", "summarised", "encrypted", "field", "tools", "video"],
)
def test_what_the_model_reads_counts_whatever_form_it_travels_in(message):
    assert 3000 < count(message) < 3300


def test_a_deferred_tool_counts_once_a_search_has_found_it():
    tools = [{"name": name, "description": "word " * 500, "defer_loading": True} for name in ("crm", "erp")]
    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "tool_reference", "tool_name": "erp"}]}
    assert METER.preamble(None, tools) == 0
    assert 500 < METER.preamble(None, tools, [read_message(user(result), 0)]) < 600
