"""Options that settle what a model's file leaves open."""

from typing import Literal

from leakaudit.core.schema import Strict


class FileOptions(Strict):
    key: str | None = None
    """In a dict bundle, the key of the model."""
    preprocess: list[str] | None = None
    """In a dict bundle, the keys of the transformers that rows pass through first, in order."""
    columns: str | None = None
    """In a dict bundle, the key of the list of input columns."""
    label_encoder: str | None = None
    """In a dict bundle, the key of the encoder that turned labels into numbers."""
    output: Literal["logits", "probabilities"] | None = None
    """What an ONNX model's scores are. Default: found by trying the graph."""
