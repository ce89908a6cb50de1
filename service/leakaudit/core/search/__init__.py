"""Asking a model about rows near the pool's own."""
