"""Reading tables and fitting them to a model's inputs."""
