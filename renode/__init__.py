"""Emulation and the cycle model."""
