"""Watches the gases dissolved in power transformers' oil."""

__version__ = "0.1.0"
