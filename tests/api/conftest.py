import pytest

from leakaudit.settings import Settings
from leakaudit.store import Store
from tests.samples import running_predictor, upload_sample, write_sample
from tests.servers import running_service

LIMITS = {
    "max_upload_bytes": 2_000_000,
    "max_request_bytes": 50_000,
    "max_decompressed_bytes": 5_000_000,
    "max_rows": 5000,
    "max_columns": 100,
    "max_classes": 50,
    "max_queued_audits": 6,
    "max_wait_seconds": 20,
}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One service for all these tests. Each works in a project of its own."""
    settings = {"endpoint_allow": "127.0.0.1", "metrics_key": "for-prometheus", **LIMITS}
    with running_service(tmp_path_factory.mktemp("server"), **settings) as service:
        yield service


@pytest.fixture(scope="session")
def projects(server):
    store = Store(Settings(data_dir=server.data_dir, database_url=None, storage_url=None))
    yield store.projects
    store.close()


@pytest.fixture
def new_client(server, projects, tmp_path):
    clients = []

    def make():
        project = f"{tmp_path.name}-{len(clients)}"
        clients.append(server.client_with(projects.create_key(project)[1]))
        clients[-1].project = project
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture
def uploads(server, sample, client):
    return upload_sample(server, sample, client)


@pytest.fixture
def predictor():
    with running_predictor() as running:
        yield running
