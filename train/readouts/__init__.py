"""Readouts. Each is a function from a Task to a trained Keras model that gives logits."""
