"""Wrote first_format.tar.gz, a data folder of synthetic data that every version must open.

Never write that file again. For a later format, add one: python -m tests.store.first_format PATH
"""

import json
import signal
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd

from tests.samples import QUICK, running_predictor, upload_sample, write_sample
from tests.servers import running_service


def fill(service, folder):
    """Audits in every state, and what the API said of them. The last is still queued."""
    uploads = upload_sample(service, write_sample(folder, rows=60, trees=2, depth=4))
    service.report(service.submit(uploads | {"sensitive": ["smoker"], "references": 4}))
    service.ended(service.submit(uploads | QUICK | {"features": ["a", "absent"]}))
    with running_predictor() as predictor:
        predictor.open.clear()
        service.client.post(f"/v1/audits/{service.submit(predictor.request(uploads))}/cancel")

    service.stop()
    service.env["LEAKAUDIT_WITH_WORKER"] = "false"
    service.start()
    saved = folder / "saved.csv"
    tables = {}
    for side, error in (("candidates", 0.1), ("holdout", 0.4)):
        table = pd.read_csv(folder / f"{side}.csv")
        table.assign(p=(table["ill"] - error).abs()).to_csv(saved, index=False)
        tables[f"{side}_id"] = service.upload("datasets", saved)
    # Of saved predictions, as a later scikit-learn may not read the model.
    service.submit(tables | QUICK | {"label": "ill", "predictions": ["p"]})

    key = service.run("keys", "create", "--name", "fixture")
    lists = ("models", "datasets", "audits")
    return {"key": key} | {
        name: service.client.get(f"/v1/{name}").json()["items"] for name in lists
    }


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        with running_service(scratch, endpoint_allow="127.0.0.1") as running:
            (scratch / "replies.json").write_text(json.dumps(fill(running, scratch / "sample")))
            running.stop(signal.SIGTERM)
        with tarfile.open(sys.argv[1], "x:gz") as archive:
            for part in ("data", "replies.json"):
                archive.add(scratch / part, part, filter=anonymous)
