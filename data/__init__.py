"""Audio, manifests and splits."""
