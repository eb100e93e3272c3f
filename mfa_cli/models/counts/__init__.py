"""Models of category counts."""
