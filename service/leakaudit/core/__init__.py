"""Adversaries, the judge and the theory. Nothing here reads, writes or connects."""
