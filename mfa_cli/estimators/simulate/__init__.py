"""`estimator: simulate`: data files from the models."""
