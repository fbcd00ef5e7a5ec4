"""The C that surrounds a model on a board."""
