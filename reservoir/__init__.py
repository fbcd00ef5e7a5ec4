"""Oscillators and the feature path."""
