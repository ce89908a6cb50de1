"""What adversaries and the judge learn with. None of it is the audited model or its recipe."""
