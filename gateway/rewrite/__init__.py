"""The pipeline that filters tables, then generates, prunes, ranks and corrects rewrites."""
