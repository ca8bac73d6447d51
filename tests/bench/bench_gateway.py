"""What the gateway costs a download, in time and in the host's memory."""

import argparse
import http.client
import time
from tempfile import TemporaryDirectory

from support.gateway import DATA, Gateway, Page, Upstream
from support.processes import descendants, peak_memory
from support.product import Glovebox

MIB = 2**20


def zeros(mebibytes):
    def send(request):
        request.reply(Page(headers={"Content-Length": mebibytes * MIB}))
        for _ in range(mebibytes):
            request.wfile.write(bytes(MIB))

    return send


def directly(upstream, path):
    connection = http.client.HTTPConnection(*upstream.server.server_address)
    connection.request("GET", path)
    response = connection.getresponse()
    return sum(map(len, iter(lambda: response.read(MIB), b"")))


def through(gateway, url):
    with gateway.connect() as connection:
        connection.ask(url)
        connection.head()
        size = 0
        while (frame := connection.receive())[0] == DATA:
            size += len(frame[1])
        return size


def timed(mebibytes, download, *arguments):
    start = time.monotonic()
    assert download(*arguments) == mebibytes * MIB
    return time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=500)
    size = parser.parse_args().mebibytes
    small, large = "/small-1.0.tgz", "/large-1.0.tgz"
    with TemporaryDirectory() as folder, Upstream() as upstream:
        upstream.pages = {small: zeros(1), large: zeros(size)}
        glovebox = Glovebox(folder, share_templates=False)
        with Gateway(glovebox, GATEWAY_ALLOW=upstream.url).open("registries") as gateway:
            timed(1, through, gateway, upstream.url + small)
            server = descendants(gateway.process.pid)[0]  # the driver serves from a child
            baseline = peak_memory(server)
            direct = timed(size, directly, upstream, large)
            print(f"| {size} MiB from loopback, sanitized build | Time against direct ", end="")
            print("| Peak memory against a 1 MiB download |\n| --- | --- | --- |")
            for name in ["Through the gateway, into the cache", "From the cache"]:
                seconds = timed(size, through, gateway, upstream.url + large)
                memory = peak_memory(server) / baseline
                print(f"| {name} | {seconds / direct:.1f}x | {memory:.2f}x |")


if __name__ == "__main__":
    main()
