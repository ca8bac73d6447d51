"""Git's smart HTTP protocol, for fetching, served by git itself."""

import gzip
import re
import subprocess

from support.repos import GIT_ENV

from . import access, routing

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
OPTIONS = ["-c", "uploadpack.allowReachableSHA1InWant=true", "-c", "uploadpack.allowFilter=true"]
ANNOUNCEMENT = b"001e# service=git-upload-pack\n0000"


def _admit(request, repo, service):
    scheme = request.headers.get("Authorization", "").partition(" ")[0]
    if not scheme and not repo.private and service == "git-upload-pack":
        return
    if scheme.lower() != "basic":
        raise access.Refusal(401, "Unauthorized", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    request.token = access.check_token(request.github, access.credential_of(request))
    level = "read" if service == "git-upload-pack" else "write"
    access.check_scope(request.token, repo, f"contents={level}")


def answer(request):
    name, route = PATH.fullmatch(request.path).groups()
    repo = routing.find_repository(request.github, name)
    advertise = route == "info/refs"
    _admit(request, repo, request.query.get("service") if advertise else route)

    protocol = request.headers.get("Git-Protocol", "")
    zipped = request.headers.get("Content-Encoding") == "gzip"
    body = gzip.decompress(request.body) if zipped else request.body
    for sha in re.findall(rb"want (\w+)", body):
        if request.github.lag.hides_commit(sha.decode()):
            body = body.replace(sha, sha[::-1])
    mode = ["--stateless-rpc", *(["--advertise-refs"] if advertise else [])]
    output = subprocess.run(
        ["git", *OPTIONS, "upload-pack", *mode, repo.path],
        input=body,
        env=GIT_ENV | {"GIT_PROTOCOL": protocol},
        capture_output=True,
    ).stdout
    kind = "advertisement" if advertise else "result"
    preface = ANNOUNCEMENT if advertise and "version=2" not in protocol else b""
    return 200, {"Content-Type": f"application/x-git-upload-pack-{kind}"}, preface + output
