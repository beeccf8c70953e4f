"""Chooses, downloads and loads the embedding model. Nothing is fetched unless `download` is called."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from reread.extras import requiring_extra
from reread.model.errors import RereadError
from reread.workspace.settings import Settings

if TYPE_CHECKING:
    from reread.features.memory.embedder import Embedder

MODEL = "Xenova/all-MiniLM-L6-v2"
CONSENT = (
    f"Download {MODEL} (24 MB) from Hugging Face? Nothing of yours is sent, and it then runs on this machine."
)
_SETTING = "embedding_model"
_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


class Models:
    def __init__(self, settings: Settings, data: Path) -> None:
        self._settings, self._downloads = settings, data / "models"

    @property
    def folder(self) -> str | None:
        return str(folder) if (folder := self._settings.get(_SETTING)) else None

    def require_extra(self) -> None:
        with requiring_extra("semantic"):
            import huggingface_hub  # noqa: F401

            import reread.features.memory.embedder  # noqa: F401

    def download(self) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        self.require_extra()
        from huggingface_hub import hf_hub_download

        folder = self._downloads / MODEL.rpartition("/")[2]
        try:
            for name in (_TOKENIZER, _WEIGHTS[0]):
                hf_hub_download(MODEL, name, local_dir=folder, token=False)
        # The client's errors have no common base.
        except Exception as error:
            raise RereadError(
                f"{MODEL} could not be downloaded: {str(error).partition(chr(10))[0]}"
            ) from error
        self.use(folder)

    def use(self, folder: Path | None) -> None:
        """Selects the model in this folder, or with None goes back to keywords alone."""
        if folder:
            load(str(folder))
        self._settings.put(_SETTING, folder and str(folder.resolve()))


def load(folder: str) -> "Embedder":
    with requiring_extra("semantic"):
        from reread.features.memory.embedder import Embedder
    weights = next((file for name in _WEIGHTS if (file := Path(folder, name)).is_file()), None)
    if weights is None or not Path(folder, _TOKENIZER).is_file():
        raise RereadError(f"{folder} does not hold {_TOKENIZER} and an ONNX model, such as {_WEIGHTS[2]}.")
    return Embedder(weights, Path(folder, _TOKENIZER))
