"""leakaudit beside SACRO-ML, ART, and LiRA and RMIA with 64 references.

Strength is the share of members found at 1% false positives. leakaudit's is that of `fused` in a
default audit; each rival's is that of its best variant. The two tools get their own environment,
with the scikit-learn that leakaudit has:

    uv venv peers-env
    uv pip install -p peers-env sacroml==2.0.1 adversarial-robustness-toolbox==1.20.1
    python -m benchmarks.peers --tools peers-env/bin/python

For a short run, add `--cases credit-boosting --tool-cases credit-boosting`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.metrics import roc_curve

import leakaudit
from benchmarks.common import markdown_table, timed
from benchmarks.panel import CASES, PANEL, UNSEEN
from benchmarks.peers_baselines import published_attacks

FPR = 0.01
TOOL_CASES = ["adult-forest", "adult-boosting", "bank-boosting", "letter-forest"]
ENDPOINT_CASE = ATTRIBUTE_CASE = "adult-forest"
SENSITIVE = "marital_status"
RATIOS = {
    "`scores` over SACRO-ML": ("scores", "SACRO-ML"),
    "`scores` over ART": ("scores", "ART"),
    "Wall time of `scores` over SACRO-ML's": ("scores s", "SACRO-ML s"),
    "`scores` over the better of LiRA and RMIA": ("scores", "published"),
    "`file` over the better of LiRA and RMIA": ("file", "published"),
    "`file` over `scores`": ("file", "scores"),
}


def strength(variants, members):
    curves = (roc_curve(members, scores, drop_intermediate=False) for scores in variants)
    return max(float(tpr[fpr <= FPR].max()) for fpr, tpr, _ in curves)


def audit(model, candidates, holdout, label, **options):
    """The strength of `fused`, and the audit's wall time."""
    report, seconds = timed(lambda: leakaudit.audit(model, candidates, holdout, label, **options))
    return strength([report.records["fused"]], report.records["set"] == "candidates"), seconds


def measure(case, references, tools):
    model, candidates, holdout = case.build()
    pool = pd.concat([candidates, holdout], ignore_index=True)
    rows, labels = pool.drop(columns=case.label), pool[case.label].to_numpy()
    members = np.arange(len(pool)) < len(candidates)
    row = {"case": case.name}
    for release in ("scores", "file"):
        found = audit(model, candidates, holdout, case.label, release=release)
        row[release], row[f"{release} s"] = found
    lira, rmia = published_attacks(model, rows, labels, references)
    row |= {"LiRA": strength(lira, members), "RMIA": strength([rmia], members)}
    row |= dict.fromkeys(["SACRO-ML", "SACRO-ML s", "ART"], "")
    if tools:
        results = run_tools(tools, "membership", *as_arrays(case))
        row["SACRO-ML"] = strength(np.nan_to_num(results["sacroml"]), members)
        row["SACRO-ML s"] = results["sacroml_seconds"]
        row["ART"] = strength(results["art"], members)
    return row


def attribute_inference(tools):
    """`general`'s time is that of a whole audit on one core, the judge and baseline included."""
    case = CASES[ATTRIBUTE_CASE]
    model, candidates, holdout = case.build()
    options = {"adversaries": ["general"], "sensitive": [SENSITIVE], "cores": 1}
    start = time.process_time()
    [found] = leakaudit.audit(model, candidates, holdout, case.label, **options).attribute
    ours = time.process_time() - start, found.member_accuracy.value, found.holdout_accuracy.value
    column = list(model.feature_names_in_).index(SENSITIVE)
    theirs = run_tools(tools, "attribute", *as_arrays(case), column)
    return [
        {"tool": name, "CPU s": cpu, "times ours": cpu / ours[0], "members": one, "holdout": other}
        for name, (cpu, one, other) in (("`general`", ours), ("SACRO-ML", theirs))
    ]


def as_arrays(case):
    """The tools take arrays, and labels counted from 0. The same seed fits the same model."""
    pool = pd.concat(case.tables(), ignore_index=True)
    labels = np.unique(pool.pop(case.label), return_inverse=True)[1]
    rows, members = pool.to_numpy(float), np.arange(len(pool)) < case.size
    return clone(case.recipe).fit(rows[members], labels[members]), rows, labels, members


def run_tools(python, task, *case):
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(case, Path(folder, "case.joblib"))
        script = Path(__file__).with_name("peers_tools.py")
        done = subprocess.run([python, script, task, folder], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return joblib.load(Path(folder, "results.joblib"))


def behind_endpoint(case):
    model, candidates, holdout = case.build()

    class Scoring(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answers = model.predict_proba(pd.DataFrame(**request["dataframe_split"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"predictions": answers.tolist()}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Scoring) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/invocations"
        found, _ = audit(url, candidates, holdout, case.label)
        server.shutdown()
    return found


def ratios(rows):
    for group, cases in (("panel", PANEL), ("unseen", UNSEEN)):
        names = {case.name for case in cases}
        chosen = [row | {"published": max(row["LiRA"], row["RMIA"])} for row in rows]
        for name, (top, bottom) in RATIOS.items():
            each = [
                row[top] / row[bottom] for row in chosen if row["case"] in names and row[bottom]
            ]
            if each:
                yield {
                    "ratio": name,
                    "cases": f"{len(each)} {group}",
                    "geometric mean": float(gmean(each)),
                    "least": min(each),
                    "most": max(each),
                }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--tools", help="the Python that has SACRO-ML and ART; else they are left out"
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tool-cases", nargs="+", choices=CASES, default=TOOL_CASES)
    parser.add_argument("--references", type=int, default=64, help="for LiRA and RMIA")
    arguments = parser.parse_args()

    # Neither side's imports are timed.
    audit(*UNSEEN[0].build(), UNSEEN[0].label, references=4)
    rows = []
    for name in arguments.cases:
        tools = arguments.tools if name in arguments.tool_cases else None
        rows.append(measure(CASES[name], arguments.references, tools))
        lines = markdown_table(rows).splitlines()
        print(*(lines if len(rows) == 1 else lines[-1:]), sep="\n", flush=True)
    print(f"\n{markdown_table(list(ratios(rows)))}", flush=True)
    if arguments.tools and ATTRIBUTE_CASE in arguments.cases:
        print(f"\n{markdown_table(attribute_inference(arguments.tools))}", flush=True)
    if ENDPOINT_CASE in arguments.cases:
        print(f"\n{ENDPOINT_CASE} behind an endpoint: {behind_endpoint(CASES[ENDPOINT_CASE]):.3f}")


if __name__ == "__main__":
    main()
