"""A tiny sentence model: an ONNX graph of one look-up, written straight in the protobuf wire format."""

import json
import struct

_FLOAT, _INT64 = 1, 7


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    data = b""
    for number, value in fields:
        value = value.encode() if isinstance(value, str) else value
        is_number = isinstance(value, int)
        data += _varint(number << 3 | (0 if is_number else 2))
        data += _varint(value) if is_number else _varint(len(value)) + value
    return data


def _tensor(name, kind):
    return _message((1, name), (2, _message((1, _message((1, kind))))))


def write_model(folder, subjects):
    """Words in one string of `subjects` mean the same. A full stop means nothing, and all else is unknown."""
    words = [(word, axis) for axis, subject in enumerate(subjects) for word in subject.split()]
    words = [("[UNK]", None), (".", None), *words]
    table = b"".join(struct.pack("<f", axis == n) for _, axis in words for n in range(len(subjects)))
    graph = _message(
        (1, _message((1, "table"), (1, "input_ids"), (2, "hidden"), (4, "Gather"))),
        (2, "tiny"),
        (5, _message((1, len(words)), (1, len(subjects)), (2, _FLOAT), (8, "table"), (9, table))),
        (11, _tensor("input_ids", _INT64)),
        (12, _tensor("hidden", _FLOAT)),
    )
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {word: n for n, (word, _) in enumerate(words)},
    }
    tokenizer = {
        "added_tokens": [{"id": 0, "content": "[UNK]", "special": True}],
        "normalizer": {"type": "BertNormalizer", "lowercase": True},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": model,
    }
    folder.mkdir()
    (folder / "model.onnx").write_bytes(_message((1, 8), (7, graph), (8, _message((2, 13)))))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
