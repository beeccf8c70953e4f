from .commands import resume_of
from .resumer import Resumer

__all__ = ["Resumer", "resume_of"]
