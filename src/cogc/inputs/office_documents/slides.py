"""PowerPoint files: each slide's title, shapes, notes and comments."""

import io
from collections.abc import Iterator

from cogc.errors import require_extra
from cogc.inputs.office_documents.drawings import paragraphs, shape_blocks
from cogc.inputs.office_documents.parts import DocumentPart, blocks
from cogc.text.strings import single_spaced


def read(data: bytes) -> Iterator[DocumentPart]:
    # `pptx.Presentation` refuses slide shows and templates, which have the same parts.
    deck = require_extra("documents", "pptx.package").Package.open(io.BytesIO(data)).main_document_part.presentation
    parse = require_extra("documents", "pptx.oxml").parse_xml
    for number, slide in enumerate(deck.slides, 1):
        texts, title = [], slide.shapes.title
        if title is not None and (heading := single_spaced(" ".join(shape_blocks(title.element)))):
            texts.append(f"## {heading}")
        shapes = slide.element.find("{*}cSld/{*}spTree")
        texts += shape_blocks(shape for shape in shapes if title is None or shape is not title.element)
        notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
        if notes is not None and (said := "\n".join(shape_blocks(notes.element))):
            texts.append(f"Notes: {said}")
        for link in slide.part.rels.values():
            if link.reltype.endswith("/comments"):
                comments = parse(link.target_part.blob)
                texts += (f"[comment: {each.text}]" for each in comments.iterfind(".//{*}text"))
                texts += (f"[comment: {' '.join(paragraphs(each))}]" for each in comments.iterfind(".//{*}txBody"))
        is_hidden = slide.element.get("show") in ("0", "false")
        yield DocumentPart("slide", f"{number} (hidden)" if is_hidden else number, blocks(texts))
