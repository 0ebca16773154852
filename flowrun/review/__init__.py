"""Follows the shapes of values through a flow, to find what would fail or is probably wrong."""
