"""The fields that matter of each object, for answers and payloads alike."""

import time
import zlib


def timestamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def user(login):
    """None is a deleted account."""
    if login is None:
        return None
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": zlib.crc32(login.encode()), "type": kind}


def app(github):
    return {
        "id": github.app_id,
        "slug": github.slug,
        "name": github.slug,
        "owner": user("acme"),
        "html_url": f"{github.url}/apps/{github.slug}",
        "permissions": github.permissions,
        "events": github.events,
    }


def installation(it):
    return {
        "id": it.id,
        "app_id": it.github.app_id,
        "account": user(it.account),
        "permissions": it.permissions,
        "events": it.github.events,
        "html_url": f"{it.github.url}/settings/installations/{it.id}",
        "suspended_at": timestamp(0) if it.suspended else None,
    }


def repository(repo):
    owner, name = repo.name.split("/")
    return {
        "id": repo.id,
        "name": name,
        "full_name": repo.name,
        "owner": user(owner),
        "private": repo.private,
        "fork": False,
        "archived": repo.archived,
        "default_branch": "main",
    }


def head_repository(it):
    base = repository(it.repo)
    if not it.fork:
        return base
    name = f"{it.author}/{base['name']}"
    fork = {"id": base["id"] + 10**6, "full_name": name, "owner": user(it.author), "fork": True}
    return None if it.fork_deleted else base | fork


def pull(it):
    return {
        "id": it.id,
        "number": it.number,
        "state": it.state,
        "draft": it.draft,
        "title": it.title,
        "body": it.body,
        "user": user(it.author),
        "labels": [{"name": label} for label in it.labels],
        "html_url": it.url,
        "created_at": timestamp(it.created),
        "updated_at": timestamp(it.updated),
        "head": {"ref": it.head, "sha": it.head_sha, "repo": head_repository(it)},
        "base": {"ref": it.base, "sha": it.base_sha, "repo": repository(it.repo)},
    }
