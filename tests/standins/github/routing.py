"""From a request to the function that answers it."""

import json
import re
from urllib.parse import unquote, urlencode

from . import access, octokit
from .access import Refusal, found

VERSIONS = (None, "2022-11-28", "2026-03-10")
HANDLERS = {}


def handles(operation, needs):
    """`needs` is "nothing", "jwt", "token", or a permission on the repository in the path.

    The function gets the request and the path's parameters, with `repo` and `pull` looked up.
    It returns a status, and bytes or the fields that matter of the JSON.
    """

    def register(function):
        HANDLERS[operation] = function, needs
        return function

    return register


def operations():
    return octokit.operations(tuple(HANDLERS))


def page(request, items, parameter="page"):
    """One page of the items. Links name a repository by its id, as GitHub's do."""
    size = min(int(request.query.get("per_page", 30)), request.github.page_size)
    number = int(request.query.get(parameter, 1))
    if number * size < len(items):
        query = urlencode(request.query | {parameter: number + 1})
        link = f'<{_canonical_url(request)}?{query}>; rel="next"'
        first = f'<{_canonical_url(request)}>; rel="first", ' if number > 1 else ""
        request.answer_headers["Link"] = first + link
    return items[(number - 1) * size : number * size]


def _canonical_url(request):
    path = request.api_path
    if request.repo:
        path = re.sub(r"^/repos/[^/]+/[^/]+", f"/repositories/{request.repo.id}", path)
    return request.github.api_url + path


def match(request):
    """Names the request's operation. Returns it, with the path's parameters, or None."""
    github = request.github
    if not request.path.startswith(github.api_prefix + "/"):
        return None
    request.api_path = request.path.removeprefix(github.api_prefix)
    for repo in github.repositories:
        by_id = rf"^/repositories/{repo.id}(?=/)"
        request.api_path = re.sub(by_id, f"/repos/{repo.name}", request.api_path)
    for operation in operations():
        parts = operation.pattern.fullmatch(request.api_path)
        if parts and operation.method == request.method:
            request.operation = operation.name
            return operation, {k: unquote(v) for k, v in parts.groupdict().items() if v}
    return None


def find_repository(github, name):
    current = [r for r in github.repositories if r.name.lower() == name.lower()]
    return found(current + [r for r in github.repositories if name in r.old_names])[0]


def _enter_repository(request, needs, arguments):
    name = f"{arguments.pop('owner')}/{arguments.pop('repo')}"
    repo = request.repo = arguments["repo"] = find_repository(request.github, name)
    access.check_scope(request.token, repo, needs)
    if name.lower() != repo.name.lower():
        query = f"?{urlencode(request.query)}" if request.query else ""
        status = 301 if request.method == "GET" else 307
        raise Refusal(status, "Moved Permanently", {"Location": _canonical_url(request) + query})
    if request.operation == "issues/get":
        return
    if number := arguments.pop("pull_number", None) or arguments.pop("issue_number", None):
        arguments["pull"] = found([p for p in repo.pulls if str(p.number) == number])[0]
        del arguments["repo"]


def _admit(request, needs, arguments):
    credential = access.credential_of(request)
    if needs == "jwt":
        access.check_jwt(request.github, credential)
    elif needs != "nothing":
        request.token = access.check_token(request.github, credential)
    if "=" in needs:
        _enter_repository(request, needs, arguments)


def answer(request, matched):
    if not request.headers.get("User-Agent"):
        raise Refusal(403, "Request forbidden by administrative rules: send a User-Agent")
    if request.headers.get("X-GitHub-Api-Version") not in VERSIONS:
        raise Refusal(400, "Unsupported API version")
    operation, arguments = found(matched)
    handler, needs = HANDLERS[operation.name]
    _admit(request, needs, arguments)
    try:
        request.json = json.loads(request.body or "{}")
    except ValueError:
        raise Refusal(400, "Problems parsing JSON") from None
    if misfits := operation.request_misfits(request.query, request.json):
        request.github.violations.append(f"{operation.name}: {misfits}")
        raise access.invalid(*misfits)
    status, value = handler(request, **arguments)
    body = value if isinstance(value, bytes) else operation.answer(status, value).encode()
    return status, request.answer_headers, body
