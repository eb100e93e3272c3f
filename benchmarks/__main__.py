import sys
import tempfile
from contextlib import chdir
from importlib import import_module

PARTS = ("commands", "flexibility", "diffusion", "counts", "evidence", "learning", "search", "accuracy", "scaling")

for part in sys.argv[1:] or PARTS:
    module = import_module(f"benchmarks.{part}")
    print(f"\n## {part}\n\n| {' | '.join(module.COLUMNS)} |\n|{' --- |' * len(module.COLUMNS)}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for row in module.rows():
            print(f"| {' | '.join(row)} |", flush=True)
