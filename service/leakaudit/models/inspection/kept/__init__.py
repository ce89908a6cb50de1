"""Looking the audited rows up in whatever a model keeps of its training data as it was."""
