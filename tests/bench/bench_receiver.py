"""The web role, which puts each delivery on disk, against Probot, which stores nothing."""

import argparse
import json
import os
import re
import signal
import socket
import statistics
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from standins.github import webhook_examples
from support.processes import peak_memory
from support.product import BUILD, GLOVEBOX, Glovebox, wait_for
from support.serving import SECRET, Server, lone_app, signature

PROBOT_VERSION = "13.4.5"
MIB = 2**20

SCRIPT = """
function init(args)
  wrk.method, wrk.body = "POST", io.open(args[1]):read("*a")
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["X-GitHub-Event"] = "pull_request"
  wrk.headers["X-Hub-Signature-256"] = args[2]
  wrk.headers["X-GitHub-Delivery"] = "<id>"
  before, after = wrk.format():match("^(.-)<id>(.*)$")
  run, count = args[3], 0
end
function request()
  count = count + 1
  return before .. string.format("%08x-%s-%012x", math.random(2^31), run, count) .. after
end
"""

PROBOT_APP = """
const { createNodeMiddleware, createProbot } = require("probot");
const app = (probot) => probot.on("pull_request", async () => {});
const middleware = createNodeMiddleware(app, { probot: createProbot(), webhooksPath: "/webhook" });
require("http").createServer(middleware).listen(Number(process.env.PORT), "127.0.0.1");
"""


def payload():
    bodies = (json.dumps(e, separators=",:").encode() for e in webhook_examples()["pull_request"])
    return min(bodies, key=lambda body: abs(len(body) - 24000))


class Load:
    def __init__(self, folder):
        self.body = payload()
        self.script, self.body_file = folder / "load.lua", folder / "body.json"
        self.script.write_text(SCRIPT)
        self.body_file.write_bytes(self.body)

    def start(self, port, seconds):
        command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "--timeout", "10s", "-s", self.script]
        arguments = [self.body_file, signature(self.body), str(uuid.uuid4())[9:23]]
        url = f"http://127.0.0.1:{port}/webhook"
        return subprocess.Popen(
            [*command, url, "--", *arguments], stdout=subprocess.PIPE, text=True
        )

    def rate(self, port, seconds):
        output = self.start(port, seconds).communicate()[0]
        assert "Non-2xx" not in output and "Socket errors" not in output, output
        return float(re.search(r"Requests/sec:\s+(\S+)", output)[1])


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def probot(folder):
    """Its process id and port."""
    home = BUILD / "downloads" / f"probot-{PROBOT_VERSION}"
    if not (home / "package-lock.json").exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", home]
        subprocess.run([*install, f"probot@{PROBOT_VERSION}"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with lone_app(folder) as app:
        env = {
            "PATH": os.environ["PATH"],
            "NODE_ENV": "production",
            "APP_ID": "1",
            "PRIVATE_KEY": app["GITHUB_PRIVATE_KEY_FILE"].read_text(),
            "WEBHOOK_SECRET": SECRET,
            "PORT": str(port),
        }
    with subprocess.Popen(["node", "-e", PROBOT_APP], cwd=home, env=env) as process:
        try:
            wait_for(lambda: is_listening(port), "Probot to listen", 60)
            yield process.pid, port
        finally:
            process.kill()


def missing_after_a_kill(glovebox, load):
    """wrk cannot say which ids were answered, so senders that can run beside it."""

    def send(_):
        answered = []
        with suppress(OSError, HTTPException):
            while server.deliver(load.body, id=(id := str(uuid.uuid4()))) == 202:
                answered.append(id)
        return answered

    with Server(glovebox) as server, ThreadPoolExecutor(4) as pool:
        wrk = load.start(server.port, 2)
        results = pool.map(send, range(4))
        time.sleep(1.5)
        server.stop(signal.SIGKILL)
        known = {id for answered in results for id in answered}
        counted = int(re.search(r"(\d+) requests in", wrk.communicate()[0])[1])
    with Server(glovebox) as server:
        stored = dict(server.stored()).keys()
    return len(known - stored) + max(counted - len(stored - known), 0), counted + len(known)


def web_role_memory(server):
    """The web process's peak, and what its parent and its broker do not share with it."""
    others = (server.process.pid, server.named("broker"))
    text = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in others)
    private = sum(map(int, re.findall(r"^Private_(?:Clean|Dirty): +(\d+)", text, re.MULTILINE)))
    return peak_memory(server.named("web")) + private * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=4, help="of each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    # Under build/, since the temporary folder may be in memory, where a sync is free.
    with TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        load = Load(folder)
        ours, theirs = [], []
        with Server(Glovebox(folder / "rate", GLOVEBOX)) as server, probot(folder) as (pid, port):
            load.rate(port, 2 * options.seconds)  # Warms its compiler up.
            for _ in range(options.rounds):
                ours.append(load.rate(server.port, options.seconds))
                theirs.append(load.rate(port, options.seconds))
            metrics = server.metrics()
            assert metrics['deliveries_total{result="repeated"}'] == 0, "an id came twice"
            memory = web_role_memory(server) / MIB, peak_memory(pid) / MIB
        missing, answered = missing_after_a_kill(Glovebox(folder / "kill", GLOVEBOX), load)

    rates = statistics.median(ours), statistics.median(theirs)
    batch = metrics['deliveries_total{result="stored"}'] / metrics["inbox_commits_total"]
    print(
        f"| {len(load.body):,} bytes, 32 connections | glovebox | Probot {PROBOT_VERSION} | Ratio |"
    )
    print("| --- | --- | --- | --- |")
    print(
        f"| Deliveries a second | {rates[0]:,.0f} | {rates[1]:,.0f} | {rates[0] / rates[1]:.2f} |"
    )
    print(f"| Peak memory, MiB | {memory[0]:.1f} | {memory[1]:.1f} | {memory[0] / memory[1]:.3f} |")
    print(f"| Deliveries in each commit | {batch:.1f} | | |")
    print(f"| Missing after `kill -9` | {missing} of {answered:,} | | |")


if __name__ == "__main__":
    main()
