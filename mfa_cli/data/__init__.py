"""This package turns files into data sets."""
