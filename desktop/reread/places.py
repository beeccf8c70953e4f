"""Locates Reread's own cache and data folders."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Places:
    cache: Path
    data: Path
    # False for the demo, which must show nothing of the user's.
    reads_usual_folders: bool = True

    @property
    def log(self) -> Path:
        return self.data / "reread.log"

    @staticmethod
    def of_user() -> "Places":
        if home := os.environ.get("REREAD_HOME"):
            return Places.under(Path(home).expanduser().absolute())
        import platformdirs

        name = "reread"
        return Places(platformdirs.user_cache_path(name, False), platformdirs.user_data_path(name, False))

    @staticmethod
    def under(home: Path, *, reads_usual_folders: bool = True) -> "Places":
        return Places(home / "cache", home / "data", reads_usual_folders)
