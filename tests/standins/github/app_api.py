"""Calls made as the App, and the manifest flow that creates one."""

import json
import secrets
from urllib.parse import parse_qs, urlencode

from . import keys, views
from .access import Refusal, found, grants, invalid
from .routing import find_repository, handles, page


@handles("apps/get-authenticated", "jwt")
def get_app(request):
    return 200, views.app(request.github)


@handles("apps/get-webhook-config-for-app", "jwt")
def get_webhook(request):
    github = request.github
    config = {"url": github.webhook_url or "", "content_type": "json", "insecure_ssl": "0"}
    return 200, config | ({"secret": "********"} if github.webhook_secret else {})


@handles("apps/list-installations", "jwt")
def list_installations(request):
    installations = [views.installation(i) for i in request.github.installations if not i.deleted]
    return 200, page(request, installations)


@handles("apps/get-installation", "jwt")
def get_installation(request, installation_id):
    live = [
        i for i in request.github.installations if str(i.id) == installation_id and not i.deleted
    ]
    return 200, views.installation(found(live)[0])


@handles("apps/get-repo-installation", "jwt")
def get_repo_installation(request, owner, repo):
    github, name = request.github, f"{owner}/{repo}"
    known = find_repository(github, name)
    if name.lower() != known.name.lower():
        moved = f"{github.api_url}/repositories/{known.id}/installation"
        raise Refusal(301, "Moved Permanently", {"Location": moved})
    found(known.installed and not known.installation.deleted)
    return 200, views.installation(known.installation)


@handles("apps/create-installation-access-token", "jwt")
def create_token(request, installation_id):
    github = request.github
    live = [i for i in github.installations if str(i.id) == installation_id and not i.deleted]
    installation = found(live)[0]
    if installation.suspended:
        raise Refusal(403, "This installation has been suspended")
    permissions = request.json.get("permissions", installation.permissions)
    if not all(grants(installation.permissions, *wanted) for wanted in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    ids = request.json.get("repository_ids")
    own = {r.id: r for r in github.repositories if r.installation is installation and r.installed}
    if names := request.json.get("repositories"):
        by_name = {r.name.split("/")[1].lower(): r.id for r in own.values()}
        ids = [by_name.get(name.lower()) for name in names]
    if not own.keys() >= set(ids or []):
        raise Refusal(422, "There is at least one repository that is not accessible.")
    token = github.issue_token(installation, permissions, ids)
    github.lag.note_token(token)
    answer = {"token": token.secret, "expires_at": views.timestamp(token.expires)}
    return 201, answer | ({"repositories": [views.repository(own[i]) for i in ids]} if ids else {})


@handles("apps/list-repos-accessible-to-installation", "token")
def list_repositories(request):
    token = request.token
    own = [
        views.repository(repo)
        for repo in request.github.repositories
        if repo.installation is token.installation and repo.installed
        if token.repository_ids is None or repo.id in token.repository_ids
    ]
    return 200, {"total_count": len(own), "repositories": page(request, own)}


@handles("apps/revoke-installation-access-token", "token")
def revoke_token(request):
    request.token.revoked = True
    return 204, b""


def _attempt(attempt):
    payload = attempt.delivery.payload
    return {
        "id": attempt.id,
        "guid": attempt.delivery.guid,
        "event": attempt.delivery.event,
        "action": payload.get("action") if isinstance(payload, dict) else None,
        "delivered_at": views.timestamp(attempt.time),
        "redelivery": attempt.redelivery,
        "status_code": attempt.status,
    }


@handles("apps/list-webhook-deliveries", "jwt")
def list_deliveries(request):
    attempts = request.github.attempts[::-1]
    if wanted := request.query.get("status"):
        codes = range(400, 600) if wanted == "failure" else range(200, 400)
        attempts = [a for a in attempts if a.status in codes]
    return 200, [_attempt(a) for a in page(request, attempts, "cursor")]


@handles("apps/redeliver-webhook-delivery", "jwt")
def redeliver(request, delivery_id):
    attempt = found([a for a in request.github.attempts if str(a.id) == delivery_id])[0]
    attempt.delivery.send_soon()
    return 202, {}


def register_manifest(request):
    """The page that a browser posts a manifest to, with the person agreeing at once."""
    if not request.github.signed_in:
        return 302, {"Location": f"{request.github.url}/login"}, b""
    manifest = json.loads(parse_qs(request.body.decode())["manifest"][0])
    if not manifest.get("url") or not manifest.get("hook_attributes", {}).get("url"):
        raise invalid("url wasn't supplied")
    code = secrets.token_hex(20)
    request.github.manifests[code] = manifest
    query = urlencode({"code": code, "state": request.query.get("state", "")})
    return 302, {"Location": f"{manifest['redirect_url']}?{query}"}, b""


def installation_page(request):
    found(not request.github.lag.hides_page())
    return 302, {"Location": f"{request.github.url}/login"}, b""


@handles("apps/create-from-manifest", "nothing")
def convert_manifest(request, code):
    github = request.github
    manifest = found(github.manifests.pop(code, None))
    github.permissions = manifest.get("default_permissions", {})
    github.events = manifest.get("default_events", [])
    github.webhook_url = manifest["hook_attributes"]["url"]
    for installation in github.installations:
        installation.permissions = dict(github.permissions)
    return 201, views.app(github) | {
        "pem": keys.app_key_pem().decode(),
        "webhook_secret": github.webhook_secret,
        "client_secret": secrets.token_hex(20),
    }
