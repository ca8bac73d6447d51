"""Who is calling, and what they may do."""

import base64
import functools
import json

import jwt

from . import keys

LEVELS = {None: 0, "read": 1, "write": 2}
JWT_MAX_SECONDS = 600


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **fields):
        self.answer = status, headers or {}, json.dumps({"message": message} | fields).encode()


def invalid(*errors):
    return Refusal(422, "Unprocessable Entity", errors=errors)


def found(thing):
    if not thing:
        raise Refusal(404, "Not Found")
    return thing


def with_id(things, wanted):
    return found(next((t for t in things if str(t["id"]) == str(wanted)), None))


def grants(permissions, name, level):
    return LEVELS[permissions.get(name)] >= LEVELS[level]


@functools.cache
def _signed_claims(credential):
    try:
        signed = jwt.PyJWS().decode(credential, keys.app_key().public_key(), algorithms=["RS256"])
    except jwt.PyJWTError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    return json.loads(signed)


def credential_of(request):
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    return (
        base64.b64decode(value).decode().partition(":")[2] if scheme.lower() == "basic" else value
    )


def check_jwt(github, credential):
    claims, now = _signed_claims(credential), github.now()
    if str(claims.get("iss")) != str(github.app_id):
        raise Refusal(401, "'Issuer' claim ('iss') must be the id of an App")
    if not isinstance(claims.get("iat"), int) or claims["iat"] > now:
        raise Refusal(401, "'Issued at' claim ('iat') must be an Integer in the past")
    if not isinstance(claims.get("exp"), int) or not now < claims["exp"] <= now + JWT_MAX_SECONDS:
        raise Refusal(401, "'Expiration time' claim ('exp') is past, or too far in the future")


def check_token(github, credential):
    token = next((t for t in github.tokens if t.secret == credential), None)
    if (
        not token
        or token.revoked
        or token.expires + github.token_grace <= github.now()
        or token.installation.deleted
    ):
        raise Refusal(401, "Bad credentials")
    if token.installation.suspended:
        raise Refusal(403, "This installation has been suspended")
    return token


def check_scope(token, repo, permission):
    """`permission` is like "checks=write"."""
    named = token.repository_ids is None or repo.id in token.repository_ids
    found(named and repo.installed and repo.installation is token.installation)
    if not grants(token.permissions | {"metadata": "read"}, *permission.split("=")):
        headers = {"X-Accepted-GitHub-Permissions": permission}
        raise Refusal(403, "Resource not accessible by integration", headers)
