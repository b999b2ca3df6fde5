"""Export files and laboratory reports: the one reader, and the writer of the plain table."""
