from .actions import ClearDraft, DeleteNote, EditNote, Relabel, SaveNote
from .annotations import Annotations
from .editor import AnnotationEditor

__all__ = ["AnnotationEditor", "Annotations", "ClearDraft", "DeleteNote", "EditNote", "Relabel", "SaveNote"]
