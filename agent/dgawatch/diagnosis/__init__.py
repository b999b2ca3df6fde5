"""What the gases mean: level tables, the fusion classifier and the standard methods beside it."""
