"""The scratch repository, and the lines that are printed about it."""

import base64
import re
import secrets
import time
from collections import Counter

from live.api import Api, as_app, pause

PATIENCE = 120


class Skip(Exception):
    """With the reason why this cannot be checked."""


class Lines:
    def __init__(self):
        self.counts = Counter()

    def say(self, verdict, claim, detail=None):
        self.counts[verdict] += 1
        text = f"{claim}: {detail}" if detail else claim
        print(f"{verdict:4}  {re.sub(r'[^ -~]+', ' ', text)[:400]}", flush=True)

    def check(self, function, *args):
        """Its docstring is the claim, and it may return a detail. False if it failed."""
        claim = function.__doc__.removesuffix(".")
        try:
            self.say("ok", claim, function(*args))
        except Skip as reason:
            self.say("skip", claim, reason)
        except Exception as failure:  # noqa: BLE001 - an answer of another shape is a result too
            self.say(
                "FAIL", claim, str(failure) if type(failure) is AssertionError else repr(failure)
            )
            return False
        return True


class Scratch:
    """Works on branches of its own. Leaving the `with` deletes them, and closes its pulls."""

    def __init__(self, settings, name, token):
        self.settings, self.name = settings, name
        self.person = Api(settings, lambda: token, f"/repos/{name}")
        self.app = as_app(settings)
        self.prefix = f"glovebox-live-{secrets.token_hex(4)}"
        self.branches, self.pulls = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for number in self.pulls:
            self.person.once("PATCH", f"/pulls/{number}", state="closed")
        for branch in self.branches:
            self.person.once("DELETE", f"/git/refs/heads/{branch}")

    def mint(self, **permissions):
        installation = self.app("GET", f"/repos/{self.name}/installation")["id"]
        only = {"repositories": [self.name.split("/")[1]], "permissions": permissions}
        return self.app.once("POST", f"/app/installations/{installation}/access_tokens", **only)

    def bearing(self, token):
        return Api(self.settings, lambda: token, f"/repos/{self.name}")

    def wait(self, condition, what, seconds=PATIENCE):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
            for _ in range(3):
                pause(self.settings)
        return value

    def put(self, branch, path, text):
        """Returns the new commit."""
        old = self.person.once("GET", f"/contents/{path}?ref={branch}")
        replaced = {"sha": old.json["sha"]} if old.status == 200 else {}
        change = {"content": base64.b64encode(text.encode()).decode(), "message": f"Write {path}"}
        answer = self.person("PUT", f"/contents/{path}", branch=branch, **change, **replaced)
        return answer["commit"]["sha"]

    def branch(self, name, start, files):
        """Returns its name."""
        tip = self.person("GET", f"/git/ref/heads/{start}")["object"]["sha"]
        branch = f"{self.prefix}-{name}"
        self.person("POST", "/git/refs", ref=f"refs/heads/{branch}", sha=tip)
        self.branches.append(branch)
        for path, text in files.items():
            self.put(branch, path, text)
        return branch

    def propose(self, name, title, base_files, files, **fields):
        default = self.person("GET", "")["default_branch"]
        base = self.branch(f"{name}-base", default, base_files)
        head = self.branch(name, base, files)
        pull = self.person("POST", "/pulls", title=title, head=head, base=base, **fields)
        self.pulls.append(pull["number"])
        return pull
