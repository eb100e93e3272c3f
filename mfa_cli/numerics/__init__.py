"""Optimisation, integration and density estimation. Nothing here knows a model."""
