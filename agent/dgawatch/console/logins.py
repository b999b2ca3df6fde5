"""Operators' passwords, which the site file holds only as salted hashes."""

import asyncio
import hashlib
import hmac
import secrets
from base64 import b64decode
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

ROUNDS = 600_000


def hash_password(password: str, salt: str | None = None, rounds: int = ROUNDS) -> str:
    salt = secrets.token_hex(16) if salt is None else salt
    return (
        f"pbkdf2-sha256${rounds}${salt}${hashlib.pbkdf2_hmac('sha256', password.encode(), salt.encode(), rounds).hex()}"
    )


class Logins:
    """Checks HTTP Basic credentials. Hashing is slow on purpose, so each user's last good header is remembered."""

    def __init__(self, users: Mapping[str, str]) -> None:
        self._users = users
        self._proven: dict[str, bytes] = {}
        self._hasher = ThreadPoolExecutor(1, "console-login")  # guessing gets one core at most

    async def user(self, authorization: str) -> str | None:
        scheme, _, credentials = authorization.partition(" ")
        try:
            name, _, password = b64decode(credentials, validate=True).decode().partition(":")
        except ValueError:
            return None
        if scheme.lower() != "basic":
            return None
        seen = hashlib.sha256(credentials.encode()).digest()
        if not hmac.compare_digest(self._proven.get(name, b""), seen):
            if not await asyncio.wrap_future(self._hasher.submit(self._matches, name, password)):
                return None
            self._proven[name] = seen
        return name

    def _matches(self, name: str, password: str) -> bool:
        # An unknown name costs as much as a known one, so that timing does not list the users.
        stored = self._users.get(name) or next(iter(self._users.values()))
        _, rounds, salt, _ = stored.split("$")
        same = hmac.compare_digest(hash_password(password, salt, int(rounds)).encode(), stored.encode())
        return same and name in self._users
