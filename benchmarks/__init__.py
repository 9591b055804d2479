"""Timings, run from the checkout. They share the tests' random checkpoints and stock models."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
