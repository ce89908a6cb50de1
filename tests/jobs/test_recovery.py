import pickle
import resource
import signal
import sqlite3
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

from benchmarks import faults
from tests.samples import QUICK, running_predictor, upload_sample, write_sample
from tests.servers import eventually, files_holding, refusal, running_service

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Tests stop and start it, and leave it running."""
    settings = {"endpoint_allow": "127.0.0.1", "stop_seconds": 1, "root_path": "/audit/"}
    settings |= {"retention_days": 30}
    with running_service(tmp_path_factory.mktemp("service"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def uploads(service, tmp_path_factory):
    return upload_sample(service, write_sample(tmp_path_factory.mktemp("sample")))


def family(service):
    return psutil.Process(service.process.pid).children(recursive=True)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_accepted_audits_finish_after_a_restart(service, uploads, how):
    with running_predictor() as predictor, ThreadPoolExecutor() as pool:
        request = predictor.request(uploads)
        undisturbed = service.report(service.submit(request))
        predictor.open.clear()
        predictor.calls.clear()
        running_and_queued = [service.submit(request) for _ in range(3)]
        last = f"/v1/audits/{running_and_queued[-1]}"
        waiter = pool.submit(service.client.get, last, headers={"Prefer": "wait=20"})
        eventually(lambda: predictor.calls)
        processes, folders = family(service), set((service.data_dir / "scratch").iterdir())

        status = service.stop(how)
        eventually(lambda: all(map(is_gone, processes)), "the worker and its children to die")
        if how == signal.SIGTERM:
            assert status == 0
            assert waiter.result().json()["status"] == "queued"
        predictor.open.set()
        service.start()

        assert [service.report(each) for each in running_and_queued] == [undisturbed] * 3
        assert not any(folder.exists() for folder in folders)


def test_the_api_works_under_a_path_prefix_whether_or_not_a_proxy_strips_it(service, uploads):
    reply = service.client.post("/v1/audits", json=uploads | QUICK)
    assert reply.headers["Location"] == f"/audit/v1/audits/{reply.json()['id']}"
    assert service.client.get(reply.headers["Location"]).status_code == 200
    assert service.client.get("/audit/openapi.json").json()["servers"] == [{"url": "/audit"}]
    service.ended(reply.json()["id"])


def test_nothing_in_the_data_folder_is_open_to_other_users(service, uploads):
    service.report(service.submit(uploads | QUICK))
    kept = [path for path in service.data_dir.rglob("*") if "scratch" not in path.parts]
    modes = {stat.S_IMODE(path.stat().st_mode) for path in kept if path.exists()}
    assert modes == {0o600, 0o700}


def tamper(service, statement, *values):
    """Put the database in a state that would take long to come about."""
    with closing(sqlite3.connect(service.data_dir / "leakaudit.sqlite", timeout=60)) as database:
        rows = database.execute(statement, values).fetchall()
        database.commit()
    return rows


def test_the_steps_are_those_that_audits_in_flight_have_recorded(service, uploads):
    service.report(audit_id := service.submit(uploads | QUICK))
    query = "SELECT function_id, function_name FROM operation_outputs WHERE workflow_uuid = ?"
    eventually(lambda: len(tamper(service, query, audit_id)) > 2)
    assert dict(tamper(service, query, audit_id)) == {1: "_plan", 2: "_finish", 3: "_conclude"}


def test_no_audit_is_left_hanging(service, uploads):
    with running_predictor() as predictor:
        predictor.open.clear()
        slept, held, deadly, dropped = (
            service.submit(predictor.request(uploads)) for _ in range(4)
        )
        eventually(
            lambda: len(tamper(service, "SELECT 1 FROM audits WHERE status = 'running'")) > 1
        )
        set_job = "UPDATE workflow_status SET status = ?, executor_id = ? WHERE workflow_uuid = ?"
        worker = service.logged("Worker started")[-1]["worker"]
        tamper(service, set_job, "MAX_RECOVERY_ATTEMPTS_EXCEEDED", worker, deadly)
        tamper(service, set_job, "PENDING", worker, dropped)
        tamper(service, "UPDATE audits SET started_at = 1 WHERE id = ?", slept)  # a long downtime

        assert service.ended(deadly)["error"]["code"] == "audit_abandoned"
        predictor.open.set()
        assert service.report(dropped) == service.report(slept) == service.report(held)


def test_an_audit_past_its_time_limit_fails_by_the_limits_name(tmp_path):
    settings = {"endpoint_allow": "127.0.0.1", "max_audit_seconds": 1}
    with running_service(tmp_path, **settings) as service, running_predictor() as predictor:
        predictor.open.clear()
        request = predictor.request(upload_sample(service, write_sample(tmp_path / "sample")))
        assert "max_audit_seconds" in service.ended(service.submit(request))["error"]["detail"]
        predictor.open.set()


def test_retention_erases_old_inputs_and_job_history_but_keeps_the_report(service, tmp_path):
    old = upload_sample(service, write_sample(tmp_path, seed=31))
    report = service.report(audit_id := service.submit(old | QUICK))
    tamper(service, "UPDATE uploads SET created_at = 1 WHERE id IN (?, ?, ?)", *[*old.values()][:3])
    age = "UPDATE workflow_status SET completed_at = 1 WHERE workflow_uuid = ? RETURNING 1"

    eventually(lambda: not files_holding(service.folder, "person-31-"))
    eventually(lambda: not tamper(service, age, audit_id))
    assert service.client.get(f"/v1/models/{old['model_id']}").status_code == 404
    assert service.report(audit_id) == report


class NeverLoads:
    def __reduce__(self):
        return exec, ("while True: pass",)


def test_cancelling_kills_the_models_process(service, uploads, tmp_path):
    (tmp_path / "loop.pkl").write_bytes(pickle.dumps(NeverLoads()))
    before = set(family(service))
    audit_id = service.submit(
        uploads | {"model_id": service.upload("models", tmp_path / "loop.pkl")}
    )

    def spinning():
        with suppress(psutil.NoSuchProcess):
            return [each for each in set(family(service)) - before if each.cpu_times().user > 0.2]

    children = eventually(spinning)
    service.client.post(f"/v1/audits/{audit_id}/cancel")
    eventually(lambda: all(map(is_gone, children)))
    assert service.report(service.submit(uploads | QUICK))


@linux_only
def test_a_disk_that_takes_no_more_gives_clear_errors_and_loses_nothing(service, uploads, tmp_path):
    """A cap on the size of files stands in for a full disk, which only root could arrange."""
    large = write_sample(tmp_path, rows=200_000, trees=1, seed=5, depth=3)
    request = upload_sample(service, large) | QUICK
    earlier = service.report(earlier_id := service.submit(uploads | QUICK))
    api = psutil.Process(service.process.pid)

    def cap_files(size):
        for process in (api, *api.children()):
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    cap_files(5_000_000)
    try:
        reply = service.client.post("/v1/datasets", files={"file": b"a,b\n" + b"7,7\n" * 2**21})
        assert "disk is full" in refusal(reply, 507, "storage_full")
        assert service.ended(service.submit(request))["error"]["code"] == "storage_full"
    finally:
        cap_files(resource.RLIM_INFINITY)
    assert files_holding(service.folder, "7,7\n7,7\n") == []
    assert service.report(earlier_id) == earlier
    assert service.report(service.submit(uploads | QUICK)) == earlier


def test_every_audit_ends_once_and_unchanged_through_kills(tmp_path):
    with ExitStack() as closer:
        result = faults.run(faults.Stack(tmp_path, "sqlite", closer), audits=6, pause=0.3)
    assert faults.holds(result), result
