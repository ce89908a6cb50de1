"""Files that leakaudit knows but cannot open, each with its way out."""

import re

from leakaudit.core.errors import ModelError
from leakaudit.core.wording import listed
from leakaudit.models.formats.format import Glimpse
from leakaudit.models.origin import WAYS_OUT

_TORCH = "a PyTorch file. Export the network with torch.onnx.export(..., external_data=False)"
_KERAS = "a Keras or TensorFlow file. Export the network with model.export(path, format='onnx')"

_BY_HEAD = {
    rb"\Z": "empty. Save the model again",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to get the model itself",
    rb"\x89HDF|....TFL3": _KERAS,
    rb'.{8}\{".*"data_offsets"': "a set of weights with no network. Export the network to ONNX",
    rb"binf|CONFIG-offset": "in XGBoost's retired binary format. Load it with the XGBoost that "
    "wrote it, and call save_model('model.json')",
    rb'\s*\{\s*"(ctr_data|features_info)"': "CatBoost's JSON export. Save it with format='cbm'",
    rb'\s*\{\s*"name"\s*:\s*"tree"': "a LightGBM dump. Save the booster with save_model()",
    rb'\s*\[\s*\{\s*"nodeid"|booster\[0\]': "an XGBoost dump. Save the booster with save_model()",
    rb'\x04"M\x18': "compressed with LZ4. Save it with compress=3, or uncompressed",
    rb".{257}ustar": "a tar archive. Give the model file inside it, or zip an MLflow folder",
    rb"PK\x03\x04.*": "an archive with no MLmodel file. Give the model file inside it",
    rb"artifact_path:|flavors:": "MLflow's MLmodel file alone. Zip the whole folder",
}
_BY_ENTRY = {"data.pkl": _TORCH, "model.weights.h5": _KERAS, "saved_model.pb": _KERAS}


def refusal(glimpse: Glimpse, formats: list[str]) -> ModelError:
    names = {entry.rpartition("/")[2] for entry in glimpse.entries}
    known = [what for name, what in _BY_ENTRY.items() if name in names]
    known += [what for mark, what in _BY_HEAD.items() if re.match(mark, glimpse.head[:1024], re.S)]
    known.append(
        f"not a model in a format that leakaudit reads ({listed(formats)}). If it is a model, "
        + WAYS_OUT
    )
    return ModelError("model_unsupported", f"The file is {known[0]}.")
