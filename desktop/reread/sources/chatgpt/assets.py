"""The image files that lie beside the conversations of an export."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node
from reread.model.entries import Image

# An asset's id begins its file's name. Later exports call every file .dat, whatever it holds.
_ASSET = re.compile(r"(file[-_][a-z0-9]{16,})([-.#][ -~\w]*)?\.(png|jpe?g|webp|gif|dat)", re.IGNORECASE)
# An export may have been unpacked among other things, so only its own kinds of folder are entered.
_ASSET_FOLDER = re.compile(r"dalle-generations|images?|user-\w+|[0-9a-f]{8}-[0-9a-f-]{27}", re.ASCII)
_DEEPEST_FOLDER = 2
_MEDIA_TYPES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}


def assets_in(folder: Node, depth: int = 0) -> Iterator[Node]:
    """Links are not followed: in a received folder, one could lead to any of the user's files."""
    try:
        children = folder.children()
    except READ_ERRORS:
        return
    for node in children:
        if _ASSET.fullmatch(node.name):
            if node.is_file and not Path(node.location).is_symlink():
                yield node
        elif depth < _DEEPEST_FOLDER and _ASSET_FOLDER.fullmatch(node.name) and node.is_folder:
            yield from () if Path(node.location).is_symlink() else assets_in(node, depth + 1)


class Assets:
    def __init__(self, locations: Iterable[str]) -> None:
        named = ((_ASSET.fullmatch(PurePath(location).name), location) for location in locations)
        self._locations = {match[1]: location for match, location in named if match}

    def loaded(self, image: Image) -> Image:
        """Swaps an asset pointer, given as `url`, for its bytes; or for nothing, if they were not exported."""
        scheme, _, asset = (image.url or "").partition("://")
        if scheme in ("http", "https"):
            return image
        try:
            data = node_at(self._locations[asset]).read()
        except (KeyError, *READ_ERRORS):
            return Image()
        media_type = next((kind for magic, kind in _MEDIA_TYPES.items() if data.startswith(magic)), None)
        return Image(media_type, b64encode(data).decode()) if media_type else Image()
