"""Self-contained HTML reports, made with the console's templates and charts."""
