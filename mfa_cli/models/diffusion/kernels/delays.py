"""The rows of `delays`, which are the fields of `non_decision.Delays`."""

DELAY_ROWS = 5
MEAN, SHORTEST, LONGEST, PRECISION, LOG_HEIGHT = range(DELAY_ROWS)
