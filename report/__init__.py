"""Plots and HTML from plain results."""
