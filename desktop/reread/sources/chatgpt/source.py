"""Reads ChatGPT's data export: a tree of nodes for each conversation, with image files beside it."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from reread.files.lines import Record
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node
from reread.model.conversation import Copy, Metadata, ParentLink
from reread.model.entries import Image, Json, Message, ToolCall
from reread.model.events import Event
from reread.model.json_values import as_list, as_object, as_text, dig
from reread.model.times import parse_time
from reread.sources.base.site_export import Chat, SiteExport
from reread.sources.chatgpt.messages import entries_of
from reread.sources.common.branching import Step
from reread.sources.source import Listing, Unit

# An asset's id begins its file's name. Later exports call every file .dat, whatever it holds.
_ASSET = re.compile(r"(file[-_][a-z0-9]{16,})([-.#][ -~\w]*)?\.(png|jpe?g|webp|gif|dat)", re.IGNORECASE)
# An export may have been unpacked among other things, so only its own kinds of folder are entered.
_ASSET_FOLDER = re.compile(r"dalle-generations|images?|user-\w+|[0-9a-f]{8}-[0-9a-f-]{27}", re.ASCII)
_DEEPEST_FOLDER = 2
_IMAGE_TYPES = {b"\x89PNG": "png", b"\xff\xd8": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


class ChatGpt(SiteExport):
    name = "chatgpt"
    label = "ChatGPT"
    colour = "#7d9a2e"
    lists = ("mapping",)
    messages_bracket = b"{"
    signatures = ({"current_node"}, {"conversation_id"}, {"title", "create_time"})

    def units(self, listing: Listing) -> Iterator[Unit]:
        """Adds the image files to each unit. Its plan gives their sizes by asset id."""
        units = list(super().units(listing))
        assets = list(_assets_in(listing.folder)) if units else []
        sizes = {_asset_id(asset.name): asset.stat.size for asset in assets}
        for unit in units:
            yield self.unit_of(node_at(unit.key), sizes, (asset.location for asset in assets))

    def web_address(self, copy: Copy) -> str:
        return f"https://chatgpt.com/c/{quote(copy.native_id, safe='')}"

    def chat(self, fields: dict[str, Json], parts: dict[str, Record], where: str) -> Chat:
        nodes = {name: as_object(part.value) for name, part in parts.items()}
        messages = {name: as_object(node.get("message")) for name, node in nodes.items()}
        # Lists of children give the order of siblings, and the place of a node that is damaged.
        listed = {
            as_text(child): (name, rank)
            for name, node in nodes.items()
            for rank, child in enumerate(as_list(node.get("children")))
        }
        steps = []
        for name, part in parts.items():
            lister, rank = listed.get(name, (None if nodes[name] else "", len(nodes)))
            entries = entries_of(name, part, f"A message of {where}")
            parent = as_text(nodes[name].get("parent")) or lister
            steps.append(Step(name, parent, entries, parse_time(messages[name].get("create_time")), rank))
        _join_results(steps, {name for name in nodes if dig(messages[name], "author", "role") == "tool"})
        native_id = as_text(fields.get("conversation_id")) or as_text(fields.get("id"))
        metadata = Metadata(
            title=as_text(fields.get("title")).strip() or None,
            started_at=parse_time(fields.get("create_time")),
            updated_at=parse_time(fields.get("update_time")),
            parent_links=_fork_links(native_id, steps, messages),
        )
        return Chat(native_id, metadata, steps, as_text(fields.get("current_node")))

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        # Images are loaded last, so that only one entry's are in memory here.
        assets = {_asset_id(PurePath(location).name): location for location in unit.files[1:]}
        for event in super().read(unit, checkpoint):
            if isinstance(event, (Message, ToolCall)) and event.images:
                event.images = tuple(_loaded(image, assets) for image in event.images)
            yield event


def _join_results(steps: list[Step], results: set[str]) -> None:
    """Gives each call the results that follow it, up to where the conversation splits."""
    children: dict[str | None, list[Step]] = defaultdict(list)
    for step in steps:
        children[step.parent].append(step)
    for step in steps:
        if step.id in results or not step.entries or not isinstance(call := step.entries[0], ToolCall):
            continue
        below = children[step.id]
        while len(below) == 1 and below[0].id in results:
            follower, below = below[0], children[below[0].id]
            if follower.entries and isinstance(result := follower.entries[0], ToolCall):
                follower.entries = follower.entries[1:]
                call.text = "\n\n".join(filter(None, (call.text, result.text)))
                call.images, call.raw = call.images + result.images, call.raw + result.raw
                call.status = "error" if call.status == "error" else result.status
                call.ended_at = result.at or call.ended_at
        step.entries = [call]


def _fork_links(native_id: str, steps: list[Step], messages: dict[str, Json]) -> tuple[ParentLink, ...]:
    """Finds the chat that this one was branched from. A branch copies earlier marks too, so the latest counts."""
    field = "branching_from_conversation_id"
    origins = ((step.at or 0, as_text(dig(messages[step.id], "metadata", field))) for step in steps)
    marks = [(at, origin) for at, origin in origins if origin not in ("", native_id)]
    evidence = "A message names the chat that it was branched from."
    return (ParentLink("fork", max(marks)[1], evidence),) if marks else ()


def _assets_in(folder: Node, depth: int = 0) -> Iterator[Node]:
    """Finds the image files. No link is followed, since in a received folder one could lead to any file."""
    children = []
    with suppress(*READ_ERRORS):
        children = [node for node in folder.children() if not Path(node.location).is_symlink()]
    for node in children:
        if _ASSET.fullmatch(node.name) and node.is_file:
            yield node
        elif depth < _DEEPEST_FOLDER and _ASSET_FOLDER.fullmatch(node.name) and node.is_folder:
            yield from _assets_in(node, depth + 1)


def _asset_id(file_name: str) -> str:
    return match[1] if (match := _ASSET.fullmatch(file_name)) else ""


def _loaded(image: Image, locations: dict[str, str]) -> Image:
    """Swaps an asset pointer, given as `url`, for its bytes; or for nothing, if they were not exported."""
    scheme, _, asset = (image.url or "").partition("://")
    if scheme in ("http", "https"):
        return image
    try:
        data = node_at(locations[asset]).read()
    except (KeyError, *READ_ERRORS):
        return Image()
    media_type = next((f"image/{kind}" for magic, kind in _IMAGE_TYPES.items() if data.startswith(magic)), "")
    return Image(media_type, b64encode(data).decode()) if media_type else Image()
