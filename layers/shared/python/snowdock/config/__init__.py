"""snowdock.yaml and its one validated model."""
