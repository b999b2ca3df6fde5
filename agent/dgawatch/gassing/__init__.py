"""Finds gas that is being made now."""
