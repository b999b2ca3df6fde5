"""Thirty-day forecasts of each gas by entropy-based bagging (E-Bagging)."""
