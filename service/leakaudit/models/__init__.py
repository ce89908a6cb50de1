"""The kinds of model: files, live objects, endpoints and saved predictions."""
