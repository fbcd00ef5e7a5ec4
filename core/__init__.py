"""Settings, errors and the model folder."""
