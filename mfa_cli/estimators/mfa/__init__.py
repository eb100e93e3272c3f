"""`estimator: mfa`: Model Flexibility Analysis."""
