"""The SQL database: SQLite in the data folder, or Postgres."""

import re
import sqlite3
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.orm import sessionmaker

from leakaudit.settings import Settings
from leakaudit.store.errors import Conflict
from leakaudit.store.folders import locked
from leakaudit.store.records import ID_PATTERN, Owned

MIGRATION_LOCK = 0x6C65616B  # any number that no other user of the database locks

Row = TypeVar("Row", bound=Owned)
Value = TypeVar("Value")


class Database:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.data_dir.resolve()
        self.embedded = settings.database_url is None
        if settings.database_url is None:
            self.url = sa.URL.create("sqlite", database=str(self._folder / "leakaudit.sqlite"))
            options = {"timeout": 30, "isolation_level": "IMMEDIATE"}
        else:
            self.url = sa.make_url(settings.database_url.get_secret_value())
            self.url = self.url.set(drivername="postgresql+psycopg")
            options = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 30_000}
        self.engine = sa.create_engine(
            self.url, connect_args=options, pool_pre_ping=not self.embedded, hide_parameters=True
        )
        if self.embedded:
            sa.event.listen(self.engine, "connect", _overwrite_deleted_rows)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin
        # For a single read, which on Postgres is spared the round trips of BEGIN and COMMIT.
        unbracketed = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self.reading = sessionmaker(self.engine if self.embedded else unbracketed)

    def migrate(self) -> None:
        """Bring the tables up to date. Processes that start together take turns."""
        with locked(self._folder), self.engine.begin() as connection:
            if self.embedded:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # or each statement commits alone
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            config = Config(attributes={"connection": connection})
            scripts = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", scripts.replace("%", "%%"))
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise Conflict(
                    "newer_database",
                    "A newer leakaudit has upgraded this database. Run that version or later.",
                ) from error

    def all(self, query: sa.Select[Value]) -> list[Value]:
        with self.reading() as session:
            return list(session.scalars(query))

    def find(self, table: type[Row], record_id: str, project: str | None = None) -> Row | None:
        if not re.fullmatch(ID_PATTERN, record_id):
            return None
        with self.reading() as session:
            record = session.get(table, record_id)
        return record if record and project in (None, record.project) else None

    def newest(
        self, table: type[Row], *where: sa.ColumnElement[bool], before: str | None, limit: int
    ) -> list[Row]:
        query = sa.select(table).where(*where).order_by(table.id.desc()).limit(limit)
        return self.all(query.where(table.id < before) if before else query)

    def scrub(self) -> None:
        """Empty SQLite's log, which keeps the old pages of deleted rows."""
        if self.embedded:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _overwrite_deleted_rows(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA secure_delete=ON")
