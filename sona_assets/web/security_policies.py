"""The values of the Content-Security-Policy header."""

from base64 import b64encode
from hashlib import sha256

DEFAULT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'"
)
EVIDENTLY_POLICY = "default-src 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def build_script_policy(script: str) -> str:
    """Return `DEFAULT_POLICY` extended to allow the inline `script`, by its hash, and no other."""
    return f"{DEFAULT_POLICY}; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
