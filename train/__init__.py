"""Training and evaluation. Nothing outside this package imports TensorFlow."""
