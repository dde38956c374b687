"""What the names of tables and columns say, and how alike two of them are."""
