"""Maps tables and columns that do not exist onto ones that do."""
