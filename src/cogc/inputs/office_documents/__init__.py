"""PDF, Word, Excel and PowerPoint files as Markdown text, a part for each page, sheet or slide.

A value is shown as its author sees it. Where something cannot be read, a mark such as `[not read: chart]` says so.
"""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from functools import partial

from cogc.errors import CogcError
from cogc.inputs.office_documents.parts import ENCRYPTED, SCANNED, DocumentError, DocumentPart, check_size
from cogc.settings import Limits

__all__ = ["SCANNED", "ZIP", "DocumentError", "DocumentPart", "as_one_text", "is_document", "read_document_parts"]

ZIP, _PDF = b"PK\x03\x04", b"%PDF-"
# Office files from before 2007 are in this container, and so are newer ones that have a password.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PACKED_SUFFIXES = (".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx", ".pptx", ".pptm", ".doc", ".xls", ".ppt")
_STRICT = b"http://purl.oclc.org/ooxml/"


def is_document(data: bytes, path: str) -> bool:
    """Whether a file that begins like this is meant as a document. Standard input has no suffix to go by."""
    is_packed = data.startswith((ZIP, _OLD_CONTAINER))
    return data.startswith(_PDF) or (is_packed and (path == "-" or path.lower().endswith(_PACKED_SUFFIXES)))


def read_document_parts(data: bytes, limits: Limits) -> list[DocumentPart]:
    """Every part of a document, in order."""
    parts, size = [], 0
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of features that it would not save again.
            for part in _parts(data, limits):
                parts.append(part)
                check_size(size := size + len(part.text), limits)
    except CogcError as error:
        raise DocumentError(str(error)) from error
    except Exception as error:  # Each library has errors of its own for a damaged file, and lets others through.
        raise DocumentError(f"it is damaged: {_damage(error)}; get a new copy, or save it again") from error
    if all(part.text.strip() in ("", SCANNED) for part in parts):
        raise DocumentError("it has no text; if it was scanned, run OCR on it first")
    return parts


def as_one_text(parts: Iterable[DocumentPart]) -> str:
    """The parts under headings that name them."""
    return "\n".join(f"# {kind.title()} {name}\n\n{text}" if kind else text for kind, name, text in parts)


def _parts(data: bytes, limits: Limits) -> Iterable[DocumentPart]:
    from cogc.inputs.office_documents import pdf, sheets, slides, word

    if data.startswith(_PDF):
        return pdf.read(data)
    if data.startswith(_OLD_CONTAINER):
        is_encrypted = "EncryptedPackage".encode("utf-16-le") in data
        raise DocumentError(ENCRYPTED if is_encrypted else "it has an old format; save it as .docx, .xlsx or .pptx")
    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise DocumentError("it is damaged: its end is missing, as after a broken download; get a new copy")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), limits)
        folders = {name.partition("/")[0] for name in archive.namelist()}
        for folder, read in (("word", word.read), ("xl", partial(sheets.read, limits=limits)), ("ppt", slides.read)):
            if folder in folders:
                return read(_transitional(archive) or data)
    raise DocumentError("it is a ZIP archive; unpack it first")


def _transitional(archive: zipfile.ZipFile) -> bytes | None:
    """Convert a Strict OOXML file to the Transitional namespaces, which the libraries need. None if not Strict."""
    if _STRICT not in archive.read("_rels/.rels"):
        return None
    with zipfile.ZipFile(written := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            usual = re.sub(_STRICT + rb"(\w+)/", rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name))
            copy.writestr(name, usual)
    return written.getvalue()


def _damage(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    detail = f"{str(error).strip(chr(34)) or type(error).__name__:.120}"
    if isinstance(error, zipfile.BadZipFile | zlib.error | EOFError):
        return f"its compressed data is corrupt ({detail})"
    if isinstance(error, SyntaxError):
        return f"its XML is not well formed ({detail})"
    if isinstance(error, KeyError):
        return f"a part that it refers to is missing ({detail})"
    return f"it holds something that its format does not allow ({detail})"
