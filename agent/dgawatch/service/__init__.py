"""The live agent: everything that stands between the broker, the database and the engine."""
