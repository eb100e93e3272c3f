"""`make bench`, or `make bench ONLY="diffusion evidence"`. Each part prints a Markdown table."""

import os

# Every figure is for one core unless it says otherwise, for peers and baselines too.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
