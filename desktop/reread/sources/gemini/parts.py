"""Reads content as the Gemini API spells it: a string, a part, or a list of either."""

from reread.model.entries import Image, Json
from reread.model.json_values import as_list, as_object, as_text, pretty
from reread.sources.common.records import Images

# Gemini CLI writes the first in the model's name after a compression's summary, and the second before attached files.
ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
REFERENCED_FILES = "--- Content from referenced files ---"
# Shown as cards or images, or of no use to a reader.
_NOT_TEXT = frozenset({"functionCall", "functionResponse", "inlineData", "thoughtSignature"})
# Any of these makes a part one that is known. The last four are shown as they are stored.
_KNOWN = _NOT_TEXT | {"text", "thought", "fileData", "executableCode", "codeExecutionResult", "videoMetadata"}


def parts_of(content: Json) -> list[dict[str, Json]]:
    """Lists the parts of some content. What is neither a part nor a string becomes text, as it is stored."""
    items = content if isinstance(content, list) else [content]
    return [item if type(item) is dict else {"text": as_text(item) or pretty(item)} for item in items if item]


def text_in(parts: list[dict[str, Json]]) -> str:
    return "".join([_text_of(part) for part in parts if not part.get("thought")])


def calls_in(message: dict[str, Json]) -> list[dict[str, Json]]:
    """Lists a message's calls. One that Gemini CLI made up itself has them only as parts."""
    calls, content = as_list(message.get("toolCalls")), message.get("content")
    if not calls and type(content) is not str and message.get("type") == "gemini":
        calls = [part["functionCall"] for part in parts_of(content) if "functionCall" in part]
    return [as_object(call) for call in calls]


def is_unknown(part: dict[str, Json]) -> bool:
    return _KNOWN.isdisjoint(part)


def images_in(parts: list[dict[str, Json]]) -> Images:
    blobs = [as_object(part["inlineData"]) for part in parts if "inlineData" in part]
    images = (Image(as_text(blob.get("mimeType")), as_text(blob.get("data")) or None) for blob in blobs)
    return tuple(image for image in images if image.media_type.startswith("image/"))


def _text_of(part: dict[str, Json]) -> str:
    """Returns a part's text, or shows a part of another kind as it is stored."""
    if isinstance(text := part.get("text"), str):
        return text
    return f"\n\n{pretty(part)}\n\n" if part and _NOT_TEXT.isdisjoint(part) else ""
