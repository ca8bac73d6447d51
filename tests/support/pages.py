"""Looking at the pages that the program writes."""

import os
import subprocess
from html.parser import HTMLParser

from support.serving import PATIENCE


def markup(url):
    return (
        f"'\"></pre></code></title></style></details>--><script>fetch('{url}')</script>"
        f"<img src={url} onerror=document.title='owned'><link rel=stylesheet href={url}>"
        f"<meta http-equiv=refresh content=0;url={url}>&lt;\x1b]0;owned\a\x1b[2J\x9b\u202e\r"
        + "W"
        * 600
    )


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, *(name for name, _ in attributes)))

    def handle_data(self, data):
        self.text += data


def browse(url, folder, *args):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=3000"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, *args, url]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout
