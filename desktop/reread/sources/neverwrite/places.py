"""Finds where NeverWrite keeps history, and the vault that a session belongs to."""

import os
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from reread.files.nodes import READ_ERRORS, DiskNode, Node
from reread.model.entries import Image, Json
from reread.model.json_values import as_list, as_object, as_text

SESSIONS = "sessions"
_VAULT_ROOT, _DEVICE_ROOT = ".neverwrite", "history"
_NAMESPACES, _MOVE = "ai-history/v1/vaults", "operation.json"
_BLOBS = ("assets", "chat", ".neverwrite-managed", "v1", "blobs")
_BLOB_ID = re.compile("ma_[0-9a-fA-F]{32}")


def usual_folders() -> list[Path]:
    folders = []
    for app_data in app_data_folders():
        namespaces = app_data / _NAMESPACES
        recent = as_list(DiskNode(str(app_data / "recent_vaults.json")).json())
        vaults = [as_text(as_object(vault).get("path")) for vault in recent]
        vaults += [_vault_path(DiskNode(str(state))) for state in sorted(namespaces.glob("*/state.json"))]
        vaults = [vault for vault in vaults if Path(vault).is_absolute() and "\0" not in vault]
        folders += [namespaces, *(Path(vault, _VAULT_ROOT) for vault in vaults)]
    return list(dict.fromkeys(folders))


def app_data_folders() -> Iterator[Path]:
    for name in ("NeverWrite", "NeverWrite Dev"):
        yield platformdirs.user_config_path(name, appauthor=False, roaming=True)
    # These two are used by the backend when it runs without the app.
    yield platformdirs.user_data_path("NeverWrite", appauthor=False, roaming=True)
    if chosen := os.environ.get("NEVERWRITE_APP_DATA_DIR"):
        yield Path(chosen)


def is_in_storage_root(folder: Path) -> bool:
    return any(
        place.name == _VAULT_ROOT or place.match(f"{_NAMESPACES}/*/{_DEVICE_ROOT}")
        for place in (folder, *folder.parents)
    )


class Vault(NamedTuple):
    """Locates the notes folder that a session belongs to. Both fields are None if the session was taken out of it."""

    # The folder above the storage root, which holds the pasted images.
    owner: Node | None = None
    # Only a root in the app's data has one.
    state: Node | None = None

    @classmethod
    def around(cls, sessions: Node) -> "Vault":
        root = sessions.parent
        if sessions.name != SESSIONS or root.name not in (_VAULT_ROOT, _DEVICE_ROOT):
            return cls()
        return cls(root.parent, root.parent.child("state.json") if root.name == _DEVICE_ROOT else None)

    @property
    def stamp(self) -> str:
        return self.state.stat.stamp if self.state and self.state.is_file else ""

    @property
    def path(self) -> str | None:
        if self.state:
            return _vault_path(self.state) or None
        return self.owner.location if self.owner else None

    @property
    def is_moving(self) -> bool:
        """Tells whether a move of its history between the vault and the app's data is unfinished."""
        if self.state or not self.owner:
            return bool(self.owner and self.owner.child(_MOVE).is_file)
        moves = (move for folder in app_data_folders() for move in folder.glob(f"{_NAMESPACES}/*/{_MOVE}"))
        vaults = (_vault_path(DiskNode(str(move.with_name("state.json")))) for move in moves)
        own = os.path.realpath(self.owner.location)
        return any(vault and "\0" not in vault and os.path.realpath(vault) == own for vault in vaults)

    def lacks_blob(self, blob_id: str) -> bool:
        blob = self.owner and _BLOB_ID.fullmatch(blob_id) and self.owner.child(*_BLOBS, blob_id, "blob")
        return self.owner is not None and not (blob and blob.is_file)

    def blobs_named_in(self, file: Node) -> Iterator[Node]:
        if self.owner and self.owner.child(*_BLOBS).is_folder:
            with file.open() as stream:
                names = {name for line in stream for name in re.findall(_BLOB_ID.pattern.encode(), line)}
            yield from filter(None, (self._blob(name.decode()) for name in sorted(names)))

    def pasted_image(self, attachment: dict[str, Json]) -> Image | None:
        """Loads an image from the vault's own blobs. The paths that an attachment names are never opened."""
        blob = self._blob(as_text(attachment.get("managedAttachmentId")))
        media_type = as_text(attachment.get("mimeType"))
        with suppress(*READ_ERRORS):
            if blob and (not media_type or "image/" in media_type):
                return Image(media_type, b64encode(blob.read()).decode())
        return None

    def _blob(self, blob_id: str) -> Node | None:
        """Returns the file of a pasted image, unless a link leads out of the vault."""
        if not (self.owner and _BLOB_ID.fullmatch(blob_id)):
            return None
        blob = self.owner.child(*_BLOBS, blob_id, "blob")
        real, vault = os.path.realpath(blob.location), os.path.realpath(self.owner.location)
        return blob if Path(real).is_relative_to(vault) else None


def _vault_path(state: Node) -> str:
    return as_text(as_object(state.json()).get("vault_path"))
