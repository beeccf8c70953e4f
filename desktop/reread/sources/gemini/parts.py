"""Content as the Gemini API spells it: a string, a part, or a list of either."""

from reread.model.entries import Image, Json
from reread.model.json_values import as_list, as_object, as_text, pretty

# Shown as cards or images, or of no use to a reader.
_NOT_TEXT = frozenset({"functionCall", "functionResponse", "inlineData", "thoughtSignature"})
# Any of these makes a part one that is known. The last four are shown as they are stored.
_KNOWN = _NOT_TEXT | {"text", "thought", "fileData", "executableCode", "codeExecutionResult", "videoMetadata"}


def parts_of(content: Json) -> list[dict[str, Json]]:
    if type(content) is str:
        return [{"text": content}] if content else []
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else _text_part(item) for item in items if item]


def _text_part(item: Json) -> dict[str, Json]:
    """What is neither a part nor a string is shown as it is stored."""
    return {"text": item if isinstance(item, str) else pretty(item)}


def text_in(parts: list[dict[str, Json]]) -> str:
    return "".join([_text_of(part) for part in parts if not part.get("thought")])


def calls_in(message: dict[str, Json]) -> list[dict[str, Json]]:
    """A message that Gemini CLI made up itself has its calls only as parts."""
    calls, content = as_list(message.get("toolCalls")), message.get("content")
    if not calls and type(content) is not str and message.get("type") == "gemini":
        calls = [part["functionCall"] for part in parts_of(content) if "functionCall" in part]
    return [as_object(call) for call in calls]


def is_unknown(part: dict[str, Json]) -> bool:
    return _KNOWN.isdisjoint(part)


def images_in(parts: list[dict[str, Json]]) -> tuple[Image, ...]:
    images: tuple[Image, ...] = ()
    for part in parts:
        if blob := as_object(part.get("inlineData")):
            media_type = as_text(blob.get("mimeType"))
            if media_type.startswith("image/"):
                images += (Image(media_type, as_text(blob.get("data")) or None),)
    return images


def _text_of(part: dict[str, Json]) -> str:
    """A part of another kind is shown as it is stored."""
    if isinstance(text := part.get("text"), str):
        return text
    return f"\n\n{pretty(part)}\n\n" if part and _NOT_TEXT.isdisjoint(part) else ""
