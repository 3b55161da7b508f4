"""Quarantine, drift detection, backtests and alerts."""

import os

# Evidently reads this on import, and only modules of this package import it.
os.environ["DO_NOT_TRACK"] = "1"
