"""One SQLite file holds the journal, the history, the engine's state and the outbox."""
