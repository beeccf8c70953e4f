from .removal import RemoveFolder, remove_folder

__all__ = ["RemoveFolder", "remove_folder"]
