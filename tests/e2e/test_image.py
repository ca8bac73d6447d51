"""`glovebox image`: real builds from tarballs, with the kernel of the test image."""

import fcntl
import io
import json
import os
import shutil
import socket
import subprocess
import tarfile

import pytest
from support.product import IMAGE_DIR, Glovebox
from support.repos import changed_repo

DATE = 1_600_000_000


def entry(name, data=b"", mode=0o644, **fields):
    info = tarfile.TarInfo(name)
    info.size, info.mode, info.mtime = len(data), mode, DATE
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def link(name, target, kind=tarfile.SYMTYPE):
    return entry(name, type=kind, linkname=str(target))


SYSTEM = [
    entry("usr/bin/sh", b"sh", 0o755),
    entry("usr/bin/git", b"git", 0o755),
    link("bin", "/usr/bin"),
]


class Images:
    """An image folder that starts with one image, `donor`, whose kernel the others take."""

    def __init__(self, glovebox, folder):
        self.glovebox, self.folder, self.dir = glovebox, folder, folder / "images"
        glovebox.settings["IMAGE_DIR"] = self.dir
        donor = self.dir / "donor"
        donor.mkdir(parents=True)
        shutil.copy(IMAGE_DIR / "default" / "image.json", donor)
        for name in "vmlinux", "modules.cpio", "root.erofs":
            (donor / name).write_text(name)

    def tarball(self, entries, compression=""):
        path = self.folder / "root.tar"
        with tarfile.open(path, f"w:{compression}") as tar:
            for info, data in entries:
                tar.addfile(info, io.BytesIO(data))
        return path

    def run_build(self, tarball, *options, name="team", **how):
        source = ["--tarball", tarball, "--kernel-from", "donor"]
        return self.glovebox.run("image", "build", name, *source, *options, **how)

    def build(self, entries, *options):
        done = self.run_build(self.tarball(entries), *options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def manifest(self):
        return json.loads((self.dir / "team" / "image.json").read_text())

    def versions(self):
        return set((self.dir / ".versions").iterdir())

    def unpacked(self):
        root = self.folder / "unpacked"
        disk = self.dir / "team" / "root.erofs"
        subprocess.run(["fsck.erofs", f"--extract={root}", "--preserve-perms", disk], check=True)
        return root


@pytest.fixture
def images(glovebox, tmp_path):
    return Images(glovebox, tmp_path)


def test_a_tarball_becomes_a_guests_root(images):
    passwd = b"root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh"
    contents = [
        entry("./etc/passwd", passwd),
        entry("etc/shadow", b"hashes"),
        entry("etc/apt/auth.conf.d/mirror.conf", b"password"),
        entry("root/.ssh/id_ed25519", b"key"),
        entry("home/node/.netrc", b"password", 0o600, uid=1000),
        entry("etc/hostname", b"build-server"),
        entry("usr/bin/su", b"su", 0o4755),
        link("usr/bin/git-upload-pack", "usr/bin/git", tarfile.LNKTYPE),
        entry("opt/node's/café", b"shared", 0o600, uid=1000),
        entry("opt/group", b"root's, for the group", 0o750, gid=1000),
        entry("opt/private", b"root's", 0o600),
        entry("opt/closed", mode=0, type=tarfile.DIRTYPE),
        entry("opt/disk", type=tarfile.BLKTYPE),
        entry("var/lib/dpkg/status", b"Package: git\nVersion: 1:2.47\n"),
    ]
    images.build(SYSTEM + contents, "--env", "GOFLAGS=-mod=vendor -v", "--env", "TZ=UTC")
    root = images.unpacked()

    users = (root / "etc/passwd").read_text().splitlines()
    assert users == ["root:x:0:0::/root:/bin/sh", "runner:x:1000:1000::/home/runner:/bin/sh"]
    assert (root / "etc/glovebox/env").read_text() == "GOFLAGS=-mod=vendor -v\nTZ=UTC\n"
    assert (root / "etc/hostname").read_text() == "glovebox\n"
    assert (root / "usr/bin/git-upload-pack").read_text() == "git"
    assert (root / "usr/bin/git").stat().st_mtime == DATE
    modes = {"usr/bin/su": 0o755, "opt/node's/café": 0o666, "opt/private": 0o600, "tmp": 0o1777}
    modes["opt/group"] = 0o755
    assert {name: (root / name).stat().st_mode & 0o7777 for name in modes} == modes
    for gone in "etc/shadow", "etc/apt/auth.conf.d", "root/.ssh", "home/node/.netrc", "opt/disk":
        assert not (root / gone).exists()
    assert images.manifest()["packages"] == {"git": "1:2.47"}

    rows = [line.split() for line in images.glovebox.run("image", "list").stdout.splitlines()]
    assert [row[0] for row in rows] == ["NAME", "donor", "team"]
    assert rows[2] == ["team", images.manifest()["id"][:12], "0", "MiB", "tarball"]


def test_the_id_follows_the_contents_and_work_is_not_repeated(images):
    assert "was built" in images.build(SYSTEM)
    first = images.manifest()["id"]
    assert "is up to date" in images.build(SYSTEM)

    packed = images.tarball(SYSTEM[::-1], "gz").read_bytes()
    umask = os.umask(0o077)
    try:
        done = images.run_build("-", input=packed, text=False)
    finally:
        os.umask(umask)
    assert b"was built" in done.stdout
    assert images.manifest()["id"] == first

    assert "was built" in images.build(SYSTEM, "--env", "A=b")
    assert images.manifest()["id"] != first
    assert "was built" in images.build(SYSTEM, "--env", "A=b", "--force")


def test_git_may_be_anywhere_on_the_images_own_path(images):
    system = [entry("bin/sh", b"sh", 0o755), entry("opt/bin/git", b"git", 0o755)]
    images.build(system, "--env", "PATH=/bin:/opt/bin")
    images.build([*system, entry("etc/glovebox/env", b"\xef\xbb\xbfPATH=/bin:/opt/bin\r\n")])


def test_an_old_version_stays_only_while_it_is_open(images):
    images.build(SYSTEM)
    old = (images.dir / "team").resolve()
    held = os.open(old, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_SH)
    images.build(SYSTEM, "--force")
    new = (images.dir / "team").resolve()
    assert new != old and images.versions() == {old, new}

    os.close(held)
    (images.dir / ".versions" / "scratch" / "left-by-a-killed-build").mkdir(parents=True)
    assert "is up to date" in images.build(SYSTEM)
    assert images.versions() == {new}


def test_a_damaged_image_is_named_and_rebuilt(images):
    images.build(SYSTEM)
    (images.dir / "team" / "root.erofs").unlink()
    done = images.glovebox.run("image", "list")
    assert done.returncode == 1
    assert "glovebox image build team" in done.stderr and "donor" in done.stdout
    assert "was built" in images.build(SYSTEM)


def test_a_tarball_reaches_nothing_on_the_host(images, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    secret = outside / "secret"
    secret.write_text("the host's own")
    secret.chmod(0o600)
    with_contents = {"type": tarfile.LNKTYPE, "linkname": "out", "pax_headers": {"comment": "pax"}}
    refused = [
        [entry("../../../../outside/secret", b"overwritten")],
        [link("out", outside), entry("out/secret", b"overwritten")],
        [link("copy", "../../../../outside/secret", tarfile.LNKTYPE)],
        [link("copy", secret, tarfile.LNKTYPE)],
        [link("out", outside), link("copy", "out/secret", tarfile.LNKTYPE)],
        [link("etc", outside)],
        [link("out", secret), entry("copy", b"overwritten", 0o777, **with_contents)],
    ]
    for entries in refused:
        done = images.run_build(images.tarball(SYSTEM + entries))
        assert secret.stat().st_mode & 0o777 == 0o600, entries
        assert done.returncode == 1 and "cannot use the tarball" in done.stderr, entries

    # A folder gets its mode last, when a link may have taken its place.
    outside.chmod(0o700)
    folder = {"mode": 0o777, "type": tarfile.DIRTYPE}
    swaps = [entry("a", **folder), link("a", outside), link("b", outside), entry("b/.", **folder)]
    images.build([*SYSTEM, *swaps, link("tmp", outside)])
    assert outside.stat().st_mode & 0o777 == 0o700

    images.build([*SYSTEM, link("etc/passwd", secret), link("etc/resolv.conf", secret)])
    assert b"the host's own" not in (images.dir / "team" / "root.erofs").read_bytes()
    assert list(outside.iterdir()) == [secret] and secret.read_text() == "the host's own"


def test_a_failed_build_names_its_cause_and_keeps_the_old_image(images):
    images.build(SYSTEM)
    before = images.versions()

    def complaint(tarball, **how):
        done = images.run_build(tarball, **how)
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
        assert images.versions() == before
        return done.stderr

    assert "docker save" in complaint(images.tarball([entry("manifest.json")]))
    assert "no git" in complaint(images.tarball([entry("bin/sh", b"sh", 0o755)]))
    arm = b"\x7fELF\2\1\1".ljust(18, b"\0") + b"\xb7\0"
    assert "linux/amd64" in complaint(images.tarball([*SYSTEM, entry("usr/bin/sh", arm, 0o755)]))
    assert "No such file" in complaint(images.folder / "absent.tar")
    assert "move it away" in complaint(images.tarball(SYSTEM), name="donor")
    cut = images.tarball([*SYSTEM, entry("big", bytes(100_000))])
    os.truncate(cut, 50_000)
    assert "Truncated" in complaint(cut)
    os.truncate(cut, 5 * tarfile.BLOCKSIZE)  # just after SYSTEM
    assert "no end mark" in complaint(cut)
    cut.write_text("not an archive")
    assert "not a tar archive" in complaint(cut)


def test_a_build_needs_no_access_to_the_current_folder(images, tmp_path):
    """As after `sudo -u glovebox` in someone's home. The namespace takes root's powers away."""
    (home := tmp_path / "home").mkdir()
    as_user = [
        "unshare",
        "--map-user=1",
        "--map-group=1",
        "sh",
        "-c",
        'chmod 0 . && exec "$@"',
        "-",
    ]
    build = ["image", "build", "--tarball", images.tarball(SYSTEM), "--kernel-from", "donor"]
    command = [*as_user, images.glovebox.program, *build]
    done = subprocess.run(command, cwd=home, env=images.glovebox.env(), capture_output=True)
    home.chmod(0o700)
    assert done.returncode == 0, done.stderr


def test_a_mirror_that_cannot_be_reached_is_named(images):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mirror = f"http://127.0.0.1:{closed.getsockname()[1]}/debian"
        tarball = images.tarball(SYSTEM)
        done = images.glovebox.run("image", "build", "--tarball", tarball, IMAGE_MIRROR=mirror)
    assert done.returncode == 1
    assert f"cannot fetch the kernel: Failed to fetch {mirror}" in done.stderr
    assert images.versions() == set()


@pytest.mark.parametrize("no_proxy", [None, "127.0.0.1"])
def test_the_mirror_is_asked_through_the_proxy_unless_excepted(images, no_proxy):
    with socket.socket() as mirror, socket.socket() as proxy:
        for closed in (mirror, proxy):
            closed.bind(("127.0.0.1", 0))
        at = {each: f"127.0.0.1:{each.getsockname()[1]}" for each in (mirror, proxy)}
        settings = {"IMAGE_MIRROR": f"http://{at[mirror]}/debian", "PROXY": f"http://{at[proxy]}"}
        tarball = images.tarball(SYSTEM)
        done = images.glovebox.run(
            "image", "build", "--tarball", tarball, NO_PROXY=no_proxy, **settings
        )
    assert f"connect to {at[mirror if no_proxy else proxy]}" in done.stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "expected `image build`"),
        (["build", "../up"], "an image's name"),
        (["build", "a", "b"], "unexpected argument b"),
        (["build", "--preset", "huge"], "full, small or minimal"),
        (["build", "--packages", "git,--hook=x"], '"--hook=x" is not the name'),
        (["build", "--packages", "./local.deb"], "is not the name"),
        (["build", "--env", "A=b\nB=c"], "NAME=VALUE"),
        (["build", "--tarball", "a.tar", "--packages", "git"], "taken as it is"),
    ],
)
def test_a_wrong_call_is_refused_in_one_line(images, arguments, cause):
    done = images.glovebox.run("image", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


@pytest.mark.vm
def test_the_debian_image_is_ready_to_use_and_tells_nothing_of_its_host(glovebox):
    script = """
        id -un; cat /etc/hostname
        ls -d /etc/apt /etc/shadow /var/lib/apt /var/log/* /boot/* /usr/lib/modules/* 2>/dev/null
        find /usr/bin /usr/sbin -perm /6000
        python3 -S -v -c 'import json' 2>&1 | grep -c 'bytecode is stale'
    """
    done = glovebox.run("exec", "--", "sh", "-c", script)
    assert done.stdout.split() == ["runner", "glovebox", "0"], done.stderr


@pytest.mark.slow
@pytest.mark.vm
def test_a_build_from_packages_boots_and_can_be_repeated(glovebox, tmp_path):
    glovebox.settings["IMAGE_DIR"] = tmp_path / "images"
    ids = set()
    for _ in range(2):
        done = glovebox.run("image", "build", "--preset", "minimal", "--packages", "jq", "--force")
        assert done.returncode == 0, done.stderr
        ids.add(json.loads((tmp_path / "images/default/image.json").read_text())["id"])
    assert len(ids) == 1
    assert glovebox.run("exec", "--", "jq", "-n", "1 + 1").stdout == "2\n"


@pytest.mark.slow
@pytest.mark.vm
def test_a_tarball_with_its_dependencies_is_reviewed_offline(glovebox, tmp_path):
    root, tarball, images = tmp_path / "root", tmp_path / "root.tar", tmp_path / "images"
    disk = IMAGE_DIR / "default" / "root.erofs"
    subprocess.run(["fsck.erofs", f"--extract={root}", "--preserve-perms", disk], check=True)
    (root / "opt/deps").mkdir()
    (root / "opt/deps/answer").write_text("#!/bin/sh\necho $ANSWER\n")
    (root / "opt/deps/answer").chmod(0o755)
    subprocess.run(["tar", "-cf", tarball, "-C", root, "."], check=True)
    images.mkdir()
    (images / "default").symlink_to(IMAGE_DIR / "default")
    glovebox.settings |= {"IMAGE_DIR": images, "GATEWAY_REGISTRIES": 0}
    options = ["--kernel-from", "default", "--env", "ANSWER=42", "--env", "PATH=/usr/bin"]
    built = glovebox.run("image", "build", "team", "--tarball", tarball, *options)
    assert built.returncode == 0, built.stderr

    setup = "mkdir -p ~/.local/bin && cp -a /opt/deps/answer ~/.local/bin"
    config = {"image": "team", "setup": setup, "checks": {"test": "answer"}}
    base = {".github/glovebox.yml": json.dumps(config)}
    report = glovebox.review(changed_repo(tmp_path / "repo", base, {"a": "a\n"}))
    (check,) = report["checks"]
    assert (check["verdict"], check["head"]["output"]) == ("passed", "42\n"), report


@pytest.mark.vm
@pytest.mark.slow
@pytest.mark.full_image
def test_the_standard_library_of_go_stays_compiled(tmp_path):
    # A build ends by removing the entries that it takes to be old.
    script = "go build errors && go list -f {{.Stale}} net/http"
    done = Glovebox(tmp_path).run("exec", "--image", "full", "--", "sh", "-c", script)
    assert done.stdout == "false\n", done.stderr
