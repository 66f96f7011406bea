"""Which addresses may be called, and the token that goes to them. No message here shows a secret."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from fairaudit import InputError

TOKEN = "FAIRAUDIT_MODEL_TOKEN"
#: A server may echo a token escaped or in part, so text that shares this many characters in a row with it is withheld.
TELLING_LENGTH = 6


def checked_address(given: str) -> Url:
    """The report names the model by its address, so one that could hold a secret is refused."""
    if re.search(r"[@?#]", given) or (token() and token() in given.partition("://")[2].partition("/")[2]):
        raise InputError(
            "the model's address has a user, a password, a query or the token in it. It is not shown, and the report "
            f"would keep it. Write it as https://HOST:PORT/PATH, and put a token in the environment variable {TOKEN}."
        )
    with suppress(LocationParseError):
        if (address := parse_url(given.strip())).host:
            return address
    raise InputError("the model's address is malformed. Write it as https://HOST:PORT/PATH.")


def token() -> str:
    """It is read whenever it is needed, so that no object holds it."""
    return os.environ.get(TOKEN, "").strip()


def authorization(address: Url) -> dict[str, str]:
    if not token():
        return {}
    if not re.fullmatch(r"[!-~]+", token()):
        raise InputError(f"{TOKEN} has a space or a character that no token has. Give the token alone, without Bearer.")
    if address.scheme != "https" and not _is_loopback(address.host or ""):
        raise InputError(
            f"the token would go to {address.host} unencrypted. Use an https address, or unset {TOKEN} if the server "
            "needs no token."
        )
    return {"Authorization": f"Bearer {token()}"}


def without_token(text: str) -> str:
    """A server's words, if they are safe to show."""
    secret = token()
    parts = [secret[start : start + TELLING_LENGTH] for start in range(max(len(secret) - TELLING_LENGTH, 0) + 1)]
    return "not shown, since it repeats the token" if secret and any(part in text for part in parts) else text


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
