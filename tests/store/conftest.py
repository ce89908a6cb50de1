from contextlib import closing

import pytest
import sqlalchemy as sa

from leakaudit.settings import Settings
from leakaudit.store import Store
from tests.backends import postgres_programs, running_backends


@pytest.fixture(scope="session")
def backends():
    if not postgres_programs():
        pytest.skip("install PostgreSQL")
    with running_backends() as running:
        yield running


@pytest.fixture(params=["embedded", "shared"])
def settings(request, tmp_path, monkeypatch):
    """Settings for an empty store: SQLite and a folder, or Postgres and S3."""
    if request.param == "embedded":
        return Settings(data_dir=tmp_path / "data", database_url=None, storage_url=None)
    postgres, s3, _ = request.getfixturevalue("backends")
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    engine = sa.create_engine(postgres.url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return Settings(
        data_dir=tmp_path / "data",
        database_url=postgres.url,
        storage_url=f"{s3.url}/{tmp_path.name}",
    )


@pytest.fixture
def store(settings):
    with closing(Store(settings)) as opened:
        yield opened
