"""Fits patterns to one SELECT, and builds the SELECT that reads them."""
