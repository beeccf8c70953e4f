"""The text and images in a list of content blocks."""

import re
from dataclasses import dataclass, field

from reread.model.entries import Image, Json
from reread.model.json_values import as_object, as_text
from reread.sources.data_urls import image_at

_TEXT_BLOCKS = ("input_text", "output_text", "text", "Text", "summary_text", "reasoning_text", "inputText")
_IMAGE_BLOCKS = ("input_image", "image", "inputImage")
_UNSHOWN_BLOCKS = ("encrypted_content", "local_image", "local_audio", "skill", "mention")
_IMAGE_FRAME = re.compile(r"</?image(?: [^>\n]*)?>")


@dataclass(slots=True)
class Content:
    texts: list[str] = field(default_factory=list)
    images: tuple[Image, ...] = ()
    # Blocks of a type that is not known.
    unknown: tuple[dict[str, Json], ...] = ()
    # True if a block has no type, or a known one and the wrong shape.
    is_faulty: bool = False


def content_of(body: Json) -> Content:
    """`body` is text, one block or a list of blocks."""
    content = Content()
    for block in body if type(body) is list else [body]:
        fields = {"type": "text", "text": block} if type(block) is str else as_object(block)
        kind = fields.get("type")
        if kind in _TEXT_BLOCKS and type(text := fields.get("text")) is str:
            if not _IMAGE_FRAME.fullmatch(text):
                content.texts.append(text)
        elif kind in _IMAGE_BLOCKS:
            if url := as_text(fields.get("image_url") or fields.get("imageUrl")):
                content.images += (image_at(url),)
            elif data := as_text(fields.get("data")):
                content.images += (Image(as_text(fields.get("mimeType")), data),)
        elif kind in _TEXT_BLOCKS or not as_text(kind):
            content.is_faulty = True
        elif kind not in _UNSHOWN_BLOCKS:
            content.unknown += (fields,)
    return content
