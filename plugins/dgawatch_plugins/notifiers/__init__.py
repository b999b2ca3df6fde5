"""Notifiers: a webhook and e-mail."""
