"""Speaker attribution and drift detection for State of the Nation Addresses."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sona_assets.errors import SonaError

if TYPE_CHECKING:
    from sona_assets.modelling.features.pretrained import Pretrained
    from sona_assets.prediction.predictor import Predictor
    from sona_assets.research.bench import Bench

# The client of the Hugging Face hub reads these variables once, on import.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# With a timeout of weeks, which some machines set to mean "none", its connections raise OverflowError.
if (_timeout_seconds := os.environ.get("HF_HUB_ETAG_TIMEOUT", "")).isdecimal():
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(_timeout_seconds), 3_600))

__all__ = ["Bench", "Predictor", "Pretrained", "SonaError"]
_MODULES = {
    "Bench": "research.bench",
    "Predictor": "prediction.predictor",
    "Pretrained": "modelling.features.pretrained",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `sona --help` does not wait for NumPy.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
