"""Races, in which each response has an accumulator and the first to finish is given."""
