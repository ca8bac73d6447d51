"""Reading a repository, and its check runs."""

import base64

from . import views
from .access import Refusal, found, invalid, with_id
from .routing import handles, page

OUTPUT_MAX_BYTES = 65535
JSON_CONTENT_MAX_BYTES = 1024 * 1024


@handles("git/get-ref", "contents=read")
def get_ref(request, repo, ref):
    if not repo.git("show-ref"):
        raise Refusal(409, "Git Repository is empty.")
    sha = found(repo.git("show-ref", "--verify", "--hash", f"refs/{ref}")).decode().strip()
    return 200, {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": sha}}


@handles("git/list-matching-refs", "contents=read")
def list_refs(request, repo, ref):
    refs = [line.split() for line in (repo.git("show-ref") or b"").decode().splitlines()]
    return 200, [
        {"ref": name, "object": {"type": "commit", "sha": sha}}
        for sha, name in refs
        if name.startswith(f"refs/{ref}")
    ]


@handles("repos/compare-commits", "contents=read")
def compare(request, repo, base, head):
    common = repo.merge_base(found(repo.commit_id(base)), found(repo.commit_id(head)))
    if not common:
        raise Refusal(404, f"No common ancestor between {base} and {head}.")
    return 200, {"merge_base_commit": {"sha": common}}


@handles("repos/get-content", "contents=read")
def get_content(request, repo, path=""):
    name = f"{found(repo.commit_id(request.query.get('ref', 'main')))}:{path}"
    if found(repo.git("cat-file", "-t", name)) == b"tree\n":
        entries = repo.git("ls-tree", "--name-only", name).decode().splitlines()
        return 200, [{"type": "file", "name": entry} for entry in entries]
    data = repo.git("cat-file", "blob", name)
    if request.headers.get("Accept") == "application/vnd.github.raw+json":
        request.answer_headers["Content-Type"] = "application/vnd.github.raw+json"
        return 200, data
    file = {"type": "file", "path": path, "size": len(data), "encoding": "none", "content": ""}
    file["sha"] = repo.blob_id(name)
    if len(data) <= JSON_CONTENT_MAX_BYTES:
        file |= {"encoding": "base64", "content": base64.encodebytes(data).decode()}
    return 200, file


@handles("repos/get-collaborator-permission-level", "metadata=read")
def get_permission(request, repo, username):
    found(username != "ghost")
    level = repo.permissions.get(username, "none" if repo.private else "read")
    return 200, {"permission": level, "role_name": level, "user": views.user(username)}


def _apply(run, change):
    """Checks the rules that the schema cannot state, then changes the run."""
    output = change.get("output", {})
    if any(len(output.get(k, "").encode()) > OUTPUT_MAX_BYTES for k in ("summary", "text")):
        raise invalid(f"Only {OUTPUT_MAX_BYTES} characters are allowed")
    completes = change.get("status") == "completed" or "completed_at" in change
    if (completes and "conclusion" not in change) or change.get("conclusion") == "stale":
        raise invalid("conclusion is missing or invalid")
    if "conclusion" in change:
        change = change | {"status": "completed"}
    elif "status" in change:
        change = change | {"conclusion": None}
    count = run["output"]["annotations_count"] + len(output.get("annotations", []))
    shown = {k: output[k] for k in ("title", "summary", "text") if k in output}
    run |= change | {"output": run["output"] | shown | {"annotations_count": count}}
    return run


@handles("checks/create", "checks=write")
def create_check(request, repo):
    if repo.commit_id(request.json["head_sha"]) != request.json["head_sha"]:
        raise Refusal(422, f"No commit found for SHA: {request.json['head_sha']}")
    number = request.github.new_id()
    run = {
        "id": number,
        "status": "queued",
        "conclusion": None,
        "external_id": "",
        "html_url": f"{request.github.url}/{repo.name}/runs/{number}",
        "app": views.app(request.github),
        "output": {"title": None, "summary": None, "text": None, "annotations_count": 0},
    }
    request.github.lag.note_check(run)
    repo.check_runs.append(_apply(run, request.json))
    return 201, run


@handles("checks/update", "checks=write")
def update_check(request, repo, check_run_id):
    run = with_id(repo.check_runs, check_run_id)
    if run["app"]["id"] != request.github.app_id:
        raise Refusal(403, "This check run belongs to another App")
    _apply(run, request.json)
    repo.annotations += request.json.get("output", {}).get("annotations", [])
    return 200, run


@handles("checks/get", "checks=read")
def get_check(request, repo, check_run_id):
    return 200, with_id(repo.check_runs, check_run_id)


@handles("checks/list-for-ref", "checks=read")
def list_checks(request, repo, ref):
    sha, query = found(repo.commit_id(ref)), request.query
    runs = [
        run
        for run in repo.check_runs[::-1]
        if run["head_sha"] == sha
        and query.get("check_name", run["name"]) == run["name"]
        and int(query.get("app_id", run["app"]["id"])) == run["app"]["id"]
    ]
    if query.get("filter") != "all":
        runs = list({(run["app"]["id"], run["name"]): run for run in runs[::-1]}.values())
    return 200, {"total_count": len(runs), "check_runs": page(request, runs)}
