"""Compiled arithmetic on eight numbers at a time, for the kernels that a compiler cannot vectorise."""
