"""The ways to ask a prediction server. Each is the module of its name: see `wire.Protocol`."""

NAMES = ("mlflow", "v2", "v1", "json")
