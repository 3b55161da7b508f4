"""The token that a form must send back in order to change a home."""

import secrets
from typing import Annotated

from fastapi import Depends, Form, HTTPException

CSRF_TOKEN = secrets.token_urlsafe()


def _verify_csrf_token(token: Annotated[str, Form(max_length=200)] = "") -> None:
    if not secrets.compare_digest(token.encode(), CSRF_TOKEN.encode()):
        raise HTTPException(403, "This form is out of date. Open its page again.")


CSRF_PROTECTION = [Depends(_verify_csrf_token)]
