"""Images that a record gives as an address."""

from reread.model.entries import Image


def image_at(url: str) -> Image:
    head, is_inline, data = url.partition(";base64,")
    if is_inline and head.startswith("data:"):
        return Image(head.removeprefix("data:"), data)
    return Image(url=url)
