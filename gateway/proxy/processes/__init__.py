"""The supervisor, its workers and its rewriter, and the calls between them."""
