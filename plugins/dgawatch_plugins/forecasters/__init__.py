"""The kinds of member that E-Bagging combines."""
