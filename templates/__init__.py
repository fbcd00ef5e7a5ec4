"""C that varies with the model."""
