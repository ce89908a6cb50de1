"""MLflow and MLServer as real processes, each from an environment of its own."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import joblib
import pytest

SAVE_FOR_MLFLOW = """
import joblib, mlflow.sklearn
mlflow.sklearn.save_model(
    joblib.load("model.joblib"), "saved", pyfunc_predict_fn="predict_proba",
    serialization_format="cloudpickle", pip_requirements=[],
)
"""


@contextmanager
def mlflow_server(model, folder):
    """The URL of `mlflow models serve`, answering with the model's probabilities."""
    program = _find("mlflow")
    joblib.dump(model, folder / "model.joblib")
    save = [program.with_name("python"), "-c", SAVE_FOR_MLFLOW]
    subprocess.run(save, cwd=folder, env=_environment(program), check=True)
    [port] = _free_ports(1)
    arguments = f"models serve -m saved --env-manager local --host 127.0.0.1 --port {port}"
    with _running(program, arguments, folder, f"http://127.0.0.1:{port}/ping"):
        yield f"http://127.0.0.1:{port}/invocations"


@contextmanager
def mlserver(models, folder):
    """The URL of each named model under `mlserver start`."""
    program = _find("mlserver")
    for name, model in models.items():
        (folder / name).mkdir()
        joblib.dump(model, folder / name / "model.joblib")
        settings = {
            "name": name,
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": "model.joblib"},
        }
        (folder / name / "model-settings.json").write_text(json.dumps(settings))
    http, grpc = _free_ports(2)
    settings = {"host": "127.0.0.1", "http_port": http, "grpc_port": grpc}
    settings |= {"parallel_workers": 0, "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps(settings))
    urls = {name: f"http://127.0.0.1:{http}/v2/models/{name}" for name in models}
    with _running(program, "start .", folder, *(f"{url}/ready" for url in urls.values())):
        yield {name: f"{url}/infer" for name, url in urls.items()}


def _find(name):
    variable = f"LEAKAUDIT_TEST_{name.upper()}"
    program = os.environ.get(variable) or shutil.which(name)
    if not program:
        pytest.skip(f"put {name} on the PATH, or set {variable} to the program")
    return Path(program).absolute()


def _environment(program):
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"}


def _free_ports(count):
    with ExitStack() as stack:
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(listener).getsockname()[1] for listener in listeners]


@contextmanager
def _running(program, arguments, folder, *ready_urls):
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [program, *arguments.split()],
            cwd=folder,
            env=_environment(program),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 300
        with httpx.Client(trust_env=False) as client:
            while not all(_is_ready(client, url) for url in ready_urls):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _is_ready(client, url):
    with suppress(httpx.TransportError):
        return client.get(url).is_success
    return False
