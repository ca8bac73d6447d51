"""A review with a request that only the worker can make, over the review's own channel."""

import json
import os
import socket
import struct
import subprocess

from support.product import PATIENCE
from support.reports import REQUEST, complete

HEADER = struct.Struct(">II")


def request_review(
    glovebox, repo, settings, on_message=lambda _: None, prefix=(), exit_status=0, **request
):
    """The report, with the messages before it as `messages`.

    `struct review_request` has the fields. `on_message` sees each message as it comes.
    A process that is to end with another status than 0 gives no report.
    """
    usual = {"source": {"path": str(repo)}, "head": "change", "base_tip": "main"}
    opening = {
        "settings": {name: str(value) for name, value in (glovebox.settings | settings).items()},
        "request": complete(usual | request, REQUEST),
    }
    ours, theirs = socket.socketpair()
    command = [*prefix, "sh", "-c", 'exec "$0" review-process 3<&0 </dev/null', glovebox.program]
    with theirs:
        process = subprocess.Popen(command, stdin=theirs, env={"PATH": os.environ["PATH"]})
    ours.settimeout(PATIENCE)
    messages = []
    with process, ours, ours.makefile("rb") as stream:
        body = json.dumps(opening).encode()
        ours.sendall(HEADER.pack(1, len(body)) + body)
        while header := stream.read(HEADER.size):
            messages.append(json.loads(stream.read(HEADER.unpack(header)[1])))
            on_message(messages[-1])
    assert process.returncode == exit_status
    return None if exit_status else messages.pop()["report"] | {"messages": messages}
