"""Boards and the serial protocol."""
