"""Durable workflows over the engine's steps, and the workers that run them."""
