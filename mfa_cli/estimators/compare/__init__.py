"""`estimator: compare`: which model each participant's data support."""
