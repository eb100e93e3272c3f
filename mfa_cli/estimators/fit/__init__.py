"""`estimator: fit`: maximum likelihood estimates and predictions."""
