"""Runs the sentence-embedding model. Importing it needs the `semantic` extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from reread.model.errors import RereadError

Vectors = NDArray[np.int8]
# A unit vector is stored as bytes, scaled by this. Its components stay well under a half.
SCALE = 255
_MOST_TOKENS = 192
_BATCH = 8


class Embedder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            settings = Tokenizer.from_file(tokenizer)
            settings.padding, settings.truncation = None, Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = settings.compile()
        # Both libraries raise plain exceptions.
        except Exception as error:
            raise RereadError(f"The model in {tokenizer.parent} cannot be loaded: {error}") from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Returns one vector for each text. Texts are batched by length, to save padding."""
        encoded = [self._tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(texts)), key=lambda index: len(encoded[index]))
        batches = [
            self._run([encoded[index] for index in order[at : at + _BATCH]])
            for at in range(0, len(order), _BATCH)
        ]
        return np.concatenate(batches)[np.argsort(order)]

    def _run(self, rows: list[list[int]]) -> Vectors:
        ids, mask = (np.zeros((len(rows), max(map(len, rows))), np.int64) for _ in range(2))
        for index, row in enumerate(rows):
            ids[index, : len(row)], mask[index, : len(row)] = row, 1
        known = {"input_ids": ids, "attention_mask": mask}
        tokens = self._session.run(None, {name: known.get(name, 0 * ids) for name in self._inputs})[0]
        context = (tokens * mask[..., None]).sum(axis=1)
        units = context / np.linalg.norm(context, axis=1, keepdims=True)
        vectors: Vectors = np.clip(np.rint(units * SCALE), -127, 127).astype(np.int8)
        return vectors
