"""The rows of `delays`, which describes the non-decision time to the kernels. This file needs no numba.

Between its limits a non-decision time has the log density LOG_HEIGHT - PRECISION (x - MEAN)^2 / 2, which covers the
uniform and the truncated normal.
"""

DELAY_ROWS = 5
MEAN, SHORTEST, LONGEST, PRECISION, LOG_HEIGHT = range(DELAY_ROWS)
