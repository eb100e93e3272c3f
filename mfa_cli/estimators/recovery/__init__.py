"""`estimator: recovery`: whether a design can tell the models apart."""
