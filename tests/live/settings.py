"""What `make test-live` needs. As a program, it says what is missing and then exits with 1."""

import os
import shlex
import sys
from pathlib import Path

PREFIX = "GLOVEBOX_"


def env_file():
    path = Path(os.environ.get("ENV_FILE", "glovebox.env"))
    return path if path.is_file() else None


def load():
    """glovebox's settings, without their prefix. The environment wins, as it does there."""
    found = {}
    for line in env_file().read_text("utf-8-sig").splitlines() if env_file() else []:
        name, _, value = line.strip().removeprefix("export ").partition("=")
        if name.upper().startswith(PREFIX):
            value = value.strip()
            is_quoted = value.startswith(("'", '"'))
            found[name.strip().upper()] = (
                shlex.split(value, comments=True)[0] if is_quoted else value.split(" #")[0].strip()
            )
    found |= os.environ
    return {k.removeprefix(PREFIX): v for k, v in found.items() if k.startswith(PREFIX) and v}


def missing():
    settings, lacks = load(), []
    if not {"GITHUB_APP_ID", "GITHUB_PRIVATE_KEY_FILE"} <= settings.keys():
        lacks.append("an App and its key's file, as `glovebox setup` puts them in glovebox.env")
    if not os.environ.get("LIVE_REPOSITORY"):
        lacks.append("LIVE_REPOSITORY, a scratch repository that the App is installed on")
    if not os.environ.get("LIVE_TOKEN"):
        lacks.append("LIVE_TOKEN, the token of a person who may push to it")
    return lacks


if __name__ == "__main__":
    if lacks := missing():
        print("Skipped. It needs:", *lacks, sep="\n  ")
        print("See docs/operators/live.md.")
        sys.exit(1)
