"""Tells a sick monitor from a sick transformer."""
