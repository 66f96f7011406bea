"""The engagement's details, as they are stored in the report."""

import base64
from pathlib import Path

from fairaudit.config import Engagement
from fairaudit.errors import InputError

MAX_LOGO_BYTES = 1 << 20
_IMAGES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}


def read_engagement(engagement: Engagement) -> dict[str, str]:
    """The details that are filled in. The logo is embedded, so that the report needs no other file."""
    details = {name: value.strip() for name, value in engagement if value and value.strip()}
    if "logo" in details:
        path = Path(details["logo"]).expanduser()
        if path.suffix.lower() not in _IMAGES or not path.is_file() or path.stat().st_size > MAX_LOGO_BYTES:
            raise InputError(f"the logo {path} must be a PNG, JPEG or SVG file of at most 1 MB. Check the path.")
        details["logo"] = f"data:{_IMAGES[path.suffix.lower()]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return details
