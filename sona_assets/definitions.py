"""The Dagster code location for the home in the environment variable SONA_HOME."""

from sona_assets.defs.builder import build_definitions
from sona_assets.runtime import raise_gc_thresholds
from sona_assets.storage.home import Home

raise_gc_thresholds()
defs = build_definitions(Home())
