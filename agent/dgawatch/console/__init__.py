"""The web console and its JSON interface. `server.serve` starts it."""
