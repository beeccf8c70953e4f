"""Recognises ChatGPT's data export, and joins its conversations with their images."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from xxhash import xxh3_64_hexdigest

from reread.model.conversation import Copy
from reread.model.entries import Json, Message, ToolCall
from reread.model.events import Event
from reread.sources.chatgpt.assets import Assets, assets_in
from reread.sources.chatgpt.mapping import chat_of
from reread.sources.site_exports import Chat, SiteExport, Stored
from reread.sources.source import Listing, Unit


class ChatGpt(SiteExport):
    name = "chatgpt"
    label = "ChatGPT"
    colour = "#7d9a2e"
    acts_remotely = True
    messages_field = "mapping"
    messages_bracket = b"{"
    signatures = (
        frozenset({"current_node"}),
        frozenset({"conversation_id"}),
        frozenset({"title", "create_time"}),
    )

    def units(self, listing: Listing) -> Iterator[Unit]:
        units = list(super().units(listing))
        assets = list(assets_in(listing.folder)) if units else []
        locations = tuple(asset.location for asset in assets)
        stamp = xxh3_64_hexdigest(" ".join(f"{asset.name} {asset.stat.stamp}" for asset in assets).encode())
        for unit in units:
            yield replace(unit, files=unit.files + locations, fingerprint=f"{unit.fingerprint} {stamp}")

    def web_address(self, copy: Copy) -> str:
        return f"https://chatgpt.com/c/{quote(copy.native_id, safe='')}"

    def chat(self, stored: Stored) -> Chat:
        return chat_of(stored)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        # Images are loaded last, so that only one entry's are in memory here.
        assets = Assets(unit.files[1:])
        for event in super().read(unit, checkpoint):
            if isinstance(event, (Message, ToolCall)) and event.images:
                yield replace(event, images=tuple(map(assets.loaded, event.images)))
            else:
                yield event
