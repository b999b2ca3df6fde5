"""Simulated monitors and faults, and the demonstration that plays them."""
