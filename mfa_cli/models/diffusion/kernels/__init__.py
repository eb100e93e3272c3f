"""The compiled parts of the first-passage solver. Times are in units of b^2, and the bounds are at +-1."""
