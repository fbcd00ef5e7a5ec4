"""Readers of instruments' files."""
