"""The first stored format."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _owned() -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "uploads",
        *_owned(),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("sha256", sa.String, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("format", sa.String),
        sa.Column("columns", sa.JSON),
        sa.Index("uploads_by_project", "project", "kind", "id"),
    )
    op.create_table(
        "audits",
        *_owned(),
        sa.Column("idempotency_key", sa.String),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("model_id", sa.String),
        sa.Column("model_name", sa.String),
        sa.Column("candidates_id", sa.String, nullable=False),
        sa.Column("holdout_id", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("fraction", sa.Double, nullable=False),
        sa.Column("stage", sa.String, nullable=False),
        sa.Column("verdict", sa.String),
        sa.Column("error", sa.JSON),
        sa.Column("started_at", sa.Double),
        sa.Column("ended_at", sa.Double),
        sa.Index("audits_by_project", "project", "id"),
        sa.Index("audits_by_status", "status"),
        sa.UniqueConstraint("project", "idempotency_key", name="audits_once"),
    )
    op.create_table(
        "api_keys",
        *_owned(),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("sha256", sa.String, nullable=False, unique=True),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "allow_lists",
        sa.Column("project", sa.String, primary_key=True),
        sa.Column("patterns", sa.JSON, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "erasures",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
    )
