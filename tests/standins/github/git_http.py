"""Git's smart HTTP protocol, for fetching, served by git itself."""

import base64
import gzip
import re
import subprocess

from support.repos import GIT_ENV

from . import access, routing

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
OPTIONS = ["-c", "uploadpack.allowReachableSHA1InWant=true", "-c", "uploadpack.allowFilter=true"]
ANNOUNCEMENT = b"001e# service=git-upload-pack\n0000"


def _admit(request, repo, service):
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if not scheme and not repo.private and service == "git-upload-pack":
        return
    if scheme.lower() != "basic":
        raise access.Refusal(401, "Unauthorized", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    password = base64.b64decode(encoded).decode().partition(":")[2]
    request.token = access.check_token(request.github, password)
    level = "read" if service == "git-upload-pack" else "write"
    access.check_scope(request.token, repo, f"contents={level}")


def answer(request):
    name, route = PATH.fullmatch(request.path).groups()
    repo = routing.find_repository(request.github, name)
    advertise = route == "info/refs"
    _admit(request, repo, request.query.get("service") if advertise else route)

    protocol = request.headers.get("Git-Protocol", "")
    zipped = request.headers.get("Content-Encoding") == "gzip"
    mode = ["--stateless-rpc", *(["--advertise-refs"] if advertise else [])]
    output = subprocess.run(
        ["git", *OPTIONS, "upload-pack", *mode, repo.path],
        input=gzip.decompress(request.body) if zipped else request.body,
        env=GIT_ENV | {"GIT_PROTOCOL": protocol},
        capture_output=True,
    ).stdout
    kind = "advertisement" if advertise else "result"
    preface = ANNOUNCEMENT if advertise and "version=2" not in protocol else b""
    return 200, {"Content-Type": f"application/x-git-upload-pack-{kind}"}, preface + output
