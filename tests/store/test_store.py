import queue
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import SecretStr

from leakaudit.core.errors import Cancelled, ModelError
from leakaudit.engine.request import AuditRequest
from leakaudit.settings import Settings
from leakaudit.store import Store
from leakaudit.store.audits import REPORT
from leakaudit.store.blobs import open_blobs
from leakaudit.store.checkpoints import StoredCheckpoints
from leakaudit.store.errors import Conflict, NotFound, Outage, explaining_outages
from leakaudit.store.projects import Projects
from leakaudit.store.records import AuditRecord, Record, UploadRecord, new_id
from tests.servers import eventually

TOMORROW = time.time() + 86_400
REQUEST = AuditRequest(
    endpoint={"url": "https://u:pw@models.test/x?t=1", "headers": {"X-Key": "hunter2"}},
    candidates_id="c",
    holdout_id="h",
    collusion={"keys": ["k1"]},
)


def add_table(store, **fields):
    file = store.scratch.path / "table"
    file.write_bytes(b"a,b\n1,2\n")
    upload = UploadRecord(
        id=new_id("dataset"), project="p", kind="dataset", name="t", sha256="", size=8, **fields
    )
    store.uploads.add(upload, file)
    return upload


def add_audit(store, table_id="c"):
    audit = AuditRecord(
        id=new_id("audit"), project="p", request={}, candidates_id=table_id, holdout_id="h"
    )
    with store.audits.adding(audit, REQUEST, most=10):
        return audit.id


def holds(store, key):
    try:
        return bool(store.blobs.read(key))
    except FileNotFoundError:
        return False


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Record.metadata) == []


def test_a_database_from_a_newer_version_is_refused(store, settings):
    with store.database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="newer leakaudit"):
        Store(settings)


def test_a_missing_bucket_is_an_outage(backends, monkeypatch):
    for name, value in backends[1].env.items():
        monkeypatch.setenv(name, value)
    blobs = open_blobs(Settings(storage_url="s3://absent"))
    for use in (lambda: blobs.write("probe", b"x"), lambda: blobs.erase("work")):
        with pytest.raises(Outage), explaining_outages():
            use()


def test_the_data_folder_is_private(tmp_path):
    tmp_path.chmod(0o755)
    Store(Settings(data_dir=tmp_path)).close()
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


def test_an_audit_ends_once_however_many_try(store):
    audit_id = add_audit(store)
    endings = [
        lambda: store.audits.succeed(audit_id, "pass") and "succeeded",
        lambda: store.audits.fail(audit_id, ModelError("bad", "Bad.")) and "failed",
        lambda: store.audits.cancel(audit_id) and "cancelled",
    ]
    with ThreadPoolExecutor(6) as pool:
        winners = [status for status in pool.map(lambda end: end(), endings * 2) if status]
    assert winners == [store.audits.find(audit_id).status]


def test_secrets_and_checkpoints_last_exactly_as_long_as_the_audit(store):
    audit_id = add_audit(store)
    checkpoints = StoredCheckpoints(store.blobs, audit_id, "this code")
    checkpoints.save("reference/3", {"losses": np.arange(3.0)})
    assert store.audits.whole_request(audit_id) == REQUEST
    assert checkpoints.load("reference/3")["losses"].tolist() == [0, 1, 2]
    assert StoredCheckpoints(store.blobs, audit_id, "later code").load("reference/3") is None

    store.audits.succeed(audit_id, "pass")

    assert checkpoints.load("reference/3") is None
    with pytest.raises(Cancelled):
        store.audits.whole_request(audit_id)


def test_progress_never_goes_back(store):
    audit_id = add_audit(store)
    store.audits.advance(audit_id, 0.6, "later")
    store.audits.advance(audit_id, 0.2, "earlier")
    assert store.audits.find(audit_id).stage == "later"


def test_what_a_slow_worker_writes_after_a_delete_is_erased_too(store):
    audit_id = add_audit(store)
    store.audits.cancel(audit_id)
    store.audits.delete(audit_id)
    store.audits.save_result(audit_id, REPORT, b"late")
    store.eraser.keep_promises(TOMORROW)
    assert not holds(store, f"results/{audit_id}/{REPORT}")


def test_bytes_whose_record_was_never_committed_are_erased_and_others_are_kept(store):
    kept = add_table(store)

    def crash(_):
        raise ConnectionError

    def store_and_crash():
        with store.eraser.unless_recorded("uploads/orphan") as session:
            store.blobs.write("uploads/orphan/file", b"rows")
            sa.event.listen(session, "before_commit", crash)

    with pytest.raises(ConnectionError):
        store_and_crash()
    assert holds(store, "uploads/orphan/file")

    store.eraser.keep_promises(TOMORROW)

    assert not holds(store, "uploads/orphan/file")
    assert holds(store, f"uploads/{kept.id}/file")


def test_a_deletion_that_fails_is_logged_and_tried_again_and_holds_up_no_other(tmp_path, caplog):
    with closing(Store(Settings(data_dir=tmp_path / "data"))) as store:
        stuck, other = add_table(store), add_audit(store)
        folder, elsewhere = tmp_path / "data/files/uploads" / stuck.id, tmp_path / "elsewhere"
        folder.rename(elsewhere)
        folder.symlink_to(elsewhere)  # unlike a lack of permission, this also stops root

        store.uploads.delete(stuck)
        assert [(r.message, r.folder) for r in caplog.records] == [
            ("Cannot erase", f"uploads/{stuck.id}")
        ]
        store.audits.cancel(other)
        store.eraser.keep_promises(TOMORROW)
        assert [each.folder for each in store.eraser.due(TOMORROW)] == [f"uploads/{stuck.id}"]

        folder.unlink()
        elsewhere.rename(folder)
        store.eraser.keep_promises(TOMORROW)
        assert (folder.exists(), store.eraser.due(TOMORROW)) == (False, [])


def test_retention_spares_new_tables_and_those_in_use(store):
    old, busy, new = (add_table(store, created_at=when) for when in (10.0, 10.0, 30.0))
    audit_id = add_audit(store, busy.id)

    assert store.uploads.expire(created_before=20) == [old.id]
    assert not holds(store, f"uploads/{old.id}/file")
    with pytest.raises(Conflict, match="Cancel that audit"):
        store.uploads.delete(busy)

    store.audits.cancel(audit_id)
    assert store.uploads.expire(created_before=20) == [busy.id]
    assert store.uploads.get("p", "dataset", new.id).id == new.id


@pytest.mark.parametrize("other", ["\0", "' OR 1=1 --", "../x"])
def test_odd_ids_are_simply_not_found(store, other):
    with pytest.raises(NotFound):
        store.audits.get("p", other)


def test_keys_are_stored_hashed_and_stop_working_when_revoked(store):
    record, key = store.projects.create_key("fraud")
    assert store.projects.owner_of(key) == "fraud"
    assert store.projects.owner_of(record.sha256) is None
    assert key not in repr(vars(store.projects.list_keys()[0]))
    store.projects.revoke_key(record.id)
    assert store.projects.owner_of(key) is None


def test_a_stored_key_is_revoked_even_if_it_is_also_the_settings_key(store, settings):
    record, key = store.projects.create_key("fraud")
    projects = Projects(store.database, settings.model_copy(update={"api_key": SecretStr(key)}))
    assert projects.owner_of(key) == "fraud"
    projects.revoke_key(record.id)
    assert projects.owner_of(key) is None


def test_a_worker_is_alive_until_its_heartbeat_runs_out(store):
    store.workers.beat("fresh", 1000)
    store.workers.beat("stale", -5)
    assert store.workers.alive() == {"fresh"}


def test_only_dead_processes_lose_their_temporary_copies(store, settings):
    dead = store.scratch.path.with_name(new_id("process"))
    dead.mkdir()
    store.workers.beat(dead.name, 1000)
    with closing(Store(settings)) as second:
        assert set(dead.parent.iterdir()) == {store.scratch.path, second.scratch.path}
        assert second.workers.alive() == set()


def test_the_bell_reaches_another_listener(store, settings):
    heard = queue.SimpleQueue()
    with closing(Store(settings)) as other:
        other.bell.listen(heard.put)
        eventually(lambda: store.bell.ring("audit_1") or not heard.empty())
    assert heard.get() == "audit_1"
