"""Small synthetic inputs for audits through the service."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

FEATURES = ["a", "b", "c", "smoker"]
QUICK = {"adversaries": ["threshold", "bounded_loss"], "references": 0}
WITH_REFERENCES = {"adversaries": ["threshold", "lira"], "references": 4}


def write_sample(folder, *, rows=200, trees=5, depth=None, seed=0):
    """An overfitted forest and its two tables. `person` makes each row easy to search for."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(2 * rows, 3)).round(4), columns=FEATURES[:3])
    table["smoker"] = rng.integers(2, size=2 * rows)
    table["ill"] = (table["a"] + rng.normal(scale=3, size=2 * rows) > 0).astype(int)
    table["person"] = [f"person-{seed}-{number:x}" for number in rng.integers(2**60, size=2 * rows)]
    candidates, holdout = table[:rows], table[rows:]
    forest = RandomForestClassifier(trees, max_depth=depth, bootstrap=False, random_state=seed)
    folder.mkdir(parents=True, exist_ok=True)
    joblib.dump(forest.fit(candidates[FEATURES], candidates["ill"]), folder / "model.joblib")
    candidates.to_csv(folder / "candidates.csv", index=False)
    holdout.to_csv(folder / "holdout.csv", index=False)
    return folder


def upload_sample(service, folder, client=None):
    """The start of a request that audits the sample."""
    return {
        "model_id": service.upload("models", folder / "model.joblib", client),
        "candidates_id": service.upload("datasets", folder / "candidates.csv", client),
        "holdout_id": service.upload("datasets", folder / "holdout.csv", client),
        "label": "ill",
    }


class Predictor(ThreadingHTTPServer):
    """An MLflow-like endpoint that answers only while `open` is set, so tests can hold an audit."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Answer)
        self.url = f"http://127.0.0.1:{self.server_port}/invocations"
        self.calls = []
        self.open = threading.Event()
        self.open.set()

    def request(self, uploads, **endpoint):
        """A request like `uploads`, but for this endpoint."""
        tables = {name: value for name, value in uploads.items() if name != "model_id"}
        endpoint = {"url": self.url, "classes": [0, 1], **endpoint}
        return {**tables, **QUICK, "features": FEATURES, "endpoint": endpoint}

    def handle_error(self, request, client_address):
        """A caller that was cancelled or killed has hung up."""


class _Answer(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((self.path, self.headers))
        self.server.open.wait()
        chances = [1 / (1 + np.exp(-row[0] / 2)) for row in asked["dataframe_split"]["data"]]
        body = json.dumps({"predictions": [[1 - p, p] for p in chances]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running_predictor():
    with Predictor() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.open.set()
            server.shutdown()
