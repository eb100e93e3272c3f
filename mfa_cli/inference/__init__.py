"""Fits, complexity, evidence and cross-validation, as plain functions of a model and data."""
