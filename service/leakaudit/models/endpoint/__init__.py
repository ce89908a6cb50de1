"""Models behind a prediction server."""
