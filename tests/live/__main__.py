"""`make test-live`: the real service, with a real App, repository and model."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile

from live import settings
from live.facts import Facts
from live.scratch import Lines, Scratch
from live.story import Story
from support.product import BUILD, GLOVEBOX, IMAGE_DIR, wait_for

LOG = BUILD / "live.log"

OUT_OF_REACH = {
    "A fork waits for approval, and the button approves it": "it takes a second account",
    "A merge queue gets its check": "it takes a ruleset on the default branch",
    "A rate limit is waited out": "it would take abusing the API",
}


class Program:
    """glovebox, with the operator's settings but a data folder of its own."""

    def __init__(self, data_dir):
        own = {"DATA_DIR": data_dir, "IMAGE_DIR": IMAGE_DIR, "WORKER_CATCH_UP_SECONDS": 0}
        self.env = {k: v for k, v in os.environ.items() if k != "LIVE_TOKEN"}
        self.env |= {settings.PREFIX + name: str(value) for name, value in own.items()}
        self.command = [GLOVEBOX]
        if settings.env_file():
            self.command += ["--env-file", settings.env_file()]

    def __call__(self, *args):
        command = [*self.command, *args]
        return subprocess.run(command, env=self.env, stdout=subprocess.PIPE, text=True).stdout

    @contextlib.contextmanager
    def serving(self):
        with (
            open(LOG, "w") as log,
            subprocess.Popen([*self.command, "serve"], env=self.env, stderr=log) as service,
        ):
            try:
                wait_for(
                    lambda: service.poll() is not None or "listening on" in LOG.read_text(),
                    "the service",
                )
                assert service.poll() is None, LOG.read_text()
                yield
            finally:
                service.terminate()


def refuse_a_service_in_use(found, glovebox, repository):
    """This service would answer that App's deliveries, or take that fleet's jobs."""
    if found.keys() & {"DATABASE_URL", "DATABASE_URL_FILE"}:
        sys.exit("Unset GLOVEBOX_DATABASE_URL: the test must have a database of its own.")
    if not (listed := glovebox("repos", "--json")):
        sys.exit("The App's repositories could not be listed.")
    names = [row["repository"] for row in json.loads(listed)]
    if [name.lower() for name in names] != [repository.lower()]:
        others = ", ".join(names) or "none"
        sys.exit(f"The App must be installed on {repository} alone, and is on: {others}.")


def relay_doctor(glovebox, lines):
    for verdict, subject, detail in re.findall(
        r"^(ok|WARN|FAIL) +(.+?)  +(.*)", glovebox("doctor"), re.MULTILINE
    ):
        if verdict == "FAIL" or subject.startswith(("App", "Model", "Webhook")):
            lines.say(verdict, f"doctor, {subject}", detail)


def main():
    found, repository, lines = settings.load(), os.environ["LIVE_REPOSITORY"], Lines()
    with tempfile.TemporaryDirectory(prefix="glovebox-live-") as folder:
        glovebox = Program(folder)
        refuse_a_service_in_use(found, glovebox, repository)
        relay_doctor(glovebox, lines)
        if not lines.counts["FAIL"]:
            with (
                glovebox.serving(),
                Scratch(found, repository, os.environ["LIVE_TOKEN"]) as scratch,
            ):
                Story(scratch, glovebox).run(lines)
                Facts(scratch).run(lines)
            for claim, reason in OUT_OF_REACH.items():
                lines.say("skip", claim, reason)
            print(f"\nThe service's log is {LOG}.")
    counts = lines.counts
    print(f"{counts['ok']} ok, {counts['FAIL']} failed, {counts['skip']} skipped")
    return 1 if counts["FAIL"] else 0


if __name__ == "__main__":
    sys.exit(main())
