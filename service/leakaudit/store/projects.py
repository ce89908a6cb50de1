"""Who may do what: each project's keys, and the endpoints that it may call."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import SecretStr

from leakaudit.core.errors import RequestError
from leakaudit.settings import Settings
from leakaudit.store.database import Database
from leakaudit.store.records import AllowListRecord, KeyRecord, new_id

DEFAULT_PROJECT = "default"
OWNER = sa.select(KeyRecord.project, KeyRecord.revoked_at).filter_by(sha256=sa.bindparam("sha256"))


def is_key(offered: str, key: SecretStr | None) -> bool:
    return key is not None and secrets.compare_digest(_hash(offered), _hash(key.get_secret_value()))


@dataclass(frozen=True)
class Projects:
    database: Database
    settings: Settings

    def create_key(self, project: str = DEFAULT_PROJECT, name: str = "") -> tuple[KeyRecord, str]:
        """The key's record, and the key itself, which cannot be had again."""
        key = f"lak_{secrets.token_urlsafe(32)}"
        record = KeyRecord(id=new_id("key"), project=_named(project), name=name, sha256=_hash(key))
        with self.database.transaction() as session:
            session.add(record)
        return record, key

    def list_keys(self) -> list[KeyRecord]:
        return self.database.all(sa.select(KeyRecord).order_by(KeyRecord.id))

    def revoke_key(self, key_id: str) -> None:
        with self.database.transaction() as session:
            record = session.get(KeyRecord, key_id)
            if record is None:
                raise RequestError(
                    "key_not_found", "No key has that id. `leakaudit keys list` shows them."
                )
            record.revoked_at = record.revoked_at or time.time()

    def owner_of(self, key: str) -> str | None:
        """A stored key is its own project's, and can be revoked, even if it is in the settings."""
        with self.database.reading() as session:
            stored = session.execute(OWNER, {"sha256": _hash(key)}).first()
        if stored is not None:
            return None if stored.revoked_at else str(stored.project)
        return DEFAULT_PROJECT if is_key(key, self.settings.api_key) else None

    def allowed_endpoints(self, project: str) -> tuple[str, ...]:
        with self.database.reading() as session:
            own = session.get(AllowListRecord, project)
        return tuple(own.patterns) if own else self.settings.endpoint_allow

    def allow_endpoints(self, project: str, patterns: Sequence[str] | None) -> None:
        """Give a project its own list, or with None put it back on the service's."""
        with self.database.transaction() as session:
            session.execute(sa.delete(AllowListRecord).filter_by(project=_named(project)))
            if patterns is not None:
                session.add(AllowListRecord(project=project, patterns=list(patterns)))


def _hash(key: str) -> str:
    # Keys are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()


def _named(project: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", project):
        raise RequestError(
            "invalid_project", "Name a project with up to 64 letters, digits, dots or dashes."
        )
    return project
