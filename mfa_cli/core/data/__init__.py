"""Batches of data sets. Each kind knows its own size, folds, outcomes and summaries."""
