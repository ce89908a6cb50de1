"""Alembic runs this with the connection that `Database.migrate` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
