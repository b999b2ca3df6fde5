"""What the alarms say, and their life cycle."""
