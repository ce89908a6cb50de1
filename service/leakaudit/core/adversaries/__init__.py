"""The adversaries, one to a file. `core.registry` lists them."""
