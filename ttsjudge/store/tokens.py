"""Teams' tokens and browser sessions. Only hashes are stored."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, insert, select

from ttsjudge.errors import NotFound, Refusal
from ttsjudge.schemas import NAME
from ttsjudge.store.db import Database
from ttsjudge.store.tables import sessions, tokens

SESSION_SECONDS = 14 * 86_400
_VALID = tokens.c.revoked_at.is_(None)


def _digest(secret: str) -> str:
    """A fast hash is enough, since every secret is 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Tokens:
    def __init__(self, db: Database) -> None:
        self._db = db

    def create(self, team: str) -> str:
        if not re.fullmatch(NAME, team):
            raise Refusal("A team's name has up to 64 letters, digits, dots, dashes and underscores.")
        token_id = secrets.token_hex(4)
        token = f"ttsj_{token_id}_{secrets.token_urlsafe(32)}"
        self._db.run(insert(tokens).values(id=token_id, team=team, digest=_digest(token), created_at=time.time()))
        return token

    def all(self) -> Sequence[Any]:
        return self._db.all(select(tokens).order_by(tokens.c.created_at))

    def revoke(self, token_or_id: str) -> None:
        token_id = token_or_id.removeprefix("ttsj_").partition("_")[0]
        if not self._db.run(tokens.update().where(tokens.c.id == token_id, _VALID).values(revoked_at=time.time())):
            raise NotFound(f"No valid token has the id {token_id}. `ttsjudge token list` shows the ids.")

    def team(self, token: str) -> str | None:
        return self._db.scalar(select(tokens.c.team).where(tokens.c.digest == _digest(token), _VALID))

    def open_session(self, token: str) -> str | None:
        """A secret for a cookie, which ends with the token and is no use on the API."""
        token_id = self._db.scalar(select(tokens.c.id).where(tokens.c.digest == _digest(token), _VALID))
        if token_id is None:
            return None
        secret, now = secrets.token_urlsafe(32), time.time()
        with self._db.write() as connection:
            connection.execute(delete(sessions).where(sessions.c.expires_at < now))
            connection.execute(
                insert(sessions).values(digest=_digest(secret), token_id=token_id, expires_at=now + SESSION_SECONDS)
            )
        return secret

    def session_team(self, secret: str) -> str | None:
        query = select(tokens.c.team).join_from(tokens, sessions)
        return self._db.scalar(
            query.where(sessions.c.digest == _digest(secret), sessions.c.expires_at > time.time(), _VALID)
        )

    def close_session(self, secret: str) -> None:
        self._db.run(delete(sessions).where(sessions.c.digest == _digest(secret)))
