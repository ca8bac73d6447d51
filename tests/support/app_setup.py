"""`glovebox setup`, with the browser's part played against the GitHub stand-in."""

import base64
import contextlib
import html.parser
import http.client
import re
import ssl
import subprocess
from urllib.parse import urlencode, urlsplit

from support.product import PATIENCE


class Form(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.fields = {}
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.action = attributes["action"]
        elif tag == "input":
            self.fields[attributes["name"]] = attributes["value"]


def visit(url, form=None, ca_file=None):
    """The status, Location and text of one request to that port on loopback."""
    url = urlsplit(url)
    if url.scheme == "https":
        tls = ssl.create_default_context(cafile=ca_file)
        peer = http.client.HTTPSConnection("127.0.0.1", url.port, timeout=PATIENCE, context=tls)
    else:
        peer = http.client.HTTPConnection("127.0.0.1", url.port, timeout=PATIENCE)
    with contextlib.closing(peer):
        target = url._replace(scheme="", netloc="").geturl()
        peer.request("POST" if form else "GET", target, form and urlencode(form))
        answer = peer.getresponse()
        return answer.status, answer.getheader("Location"), answer.read().decode()


class Setup:
    """A running `glovebox setup`, which has printed its instructions."""

    def __init__(self, command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes | options)

    def __enter__(self):
        printed = ""
        while not (found := re.search(r"just open (\S+)\n", printed)):
            line = self.process.stderr.readline()
            assert line, printed
            printed += line
        self.page_url = found[1]
        self.printed_page = base64.b64decode(re.search(r"base64,(\S+)", printed)[1]).decode()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def confirm(self, github, page=None):
        """Presses the page's button. Returns the address that GitHub sends the browser back to."""
        form = Form(page or visit(self.page_url)[2])
        status, location, _ = visit(form.action, form.fields, github.ca_file)
        assert status == 302
        return location

    def finish(self, pasted=None):
        """Waits for success, and returns all that was printed since the instructions."""
        printed = "".join(self.process.communicate(pasted, timeout=PATIENCE))
        assert self.process.returncode == 0, printed
        return printed
