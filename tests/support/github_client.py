"""The GitHub client, driven without the rest of the program, and reports to give it."""

import json
import os
import subprocess

from support.product import DRIVERS, PATIENCE
from support.reports import REPORT, complete

NUMBERS = "".join(f"line {n}\n" for n in range(1, 101))


class Failure(Exception):
    def __init__(self, error, kind, wait_ms):
        super().__init__(f"{kind}: {error}")
        self.kind, self.wait_ms = kind, wait_ms


class Client:
    """Each method that is not defined here is an action of tests/drivers/github.c."""

    def __init__(self, settings, env_file=None):
        env = {f"GLOVEBOX_{k}": str(v) for k, v in settings.items() if v is not None}
        env |= {"PATH": os.environ["PATH"]} | ({"TEST_ENV_FILE": env_file} if env_file else {})
        self._process = subprocess.Popen(
            [DRIVERS / "github"], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=PATIENCE)
        assert self._process.returncode == 0

    def __getattr__(self, action):
        def call(**arguments):
            if "report" in arguments:
                arguments["report"] = complete(arguments["report"], REPORT)
            self._process.stdin.write(json.dumps({"do": action} | arguments).encode() + b"\n")
            self._process.stdin.flush()
            answer = json.loads(self._process.stdout.readline())
            if "error" in answer:
                raise Failure(**answer)
            return answer["value"]

        return call

    def use(self, repo, **options):
        """Takes a new handle on the repository, as each attempt at a job does."""
        self.open(installation=repo.installation.id, id=repo.id, name=repo.name, **options)

    def post(self, pull, report, key="job"):
        """All that a job writes. Returns its check run."""
        report = {"head": pull.head_sha} | report
        check = self.check_start(sha=pull.head_sha, key=key)
        self.publish(pull=pull.number, sha=pull.head_sha, key=key, report=report)
        self.check_report(id=check, report=report)
        return next(run for run in pull.check_runs if run["id"] == check)


def check(verdict="passed", name="test", output="", **fields):
    head = {"runs": 1, "exit_code": int(verdict != "passed"), "output": output}
    return {"name": name, "command": f"make {name}", "verdict": verdict, "head": head} | fields


def finding(title="Off by one", **fields):
    return {
        "agent": "correctness",
        "path": "a.c",
        "line": 10,
        "in_diff": True,
        "severity": "high",
        "title": title,
        "body": f"About: {title}",
        "proof": "regression",
        "confirmed": True,
        "fingerprint": title,
    } | fields


def report(*findings, **fields):
    usual = {"version": 1, "status": "completed", "model": "some-model", "checks": [check()]}
    return usual | {"findings": findings} | fields
