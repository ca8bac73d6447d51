"""Settings that are misspelt, given twice, or missing from the manual."""

import re
import subprocess

from support.product import DRIVERS, ROOT


def test_a_slip_in_a_name_is_pointed_out(glovebox, tmp_path):
    path = tmp_path / "settings"
    path.write_text("LLM_MODEL=m\nEDITOR=vi\nGLOVEBOX_SOMETHING_ELSE=1\n")
    done = glovebox.run("image", "list", "--env-file", path, LLM_PROVIDR="anthropic")
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if "did you mean" in line] == [
        f"glovebox: {path}: LLM_MODEL is ignored; did you mean GLOVEBOX_LLM_MODEL?",
        "glovebox: GLOVEBOX_LLM_PROVIDR is not a setting; did you mean GLOVEBOX_LLM_PROVIDER?",
    ]


def test_every_unknown_name_gets_a_warning(glovebox):
    unknown = {"ALLOWED_ACCOUNTS": "a", "XYZZY": 1, "GATEWAY_PRIVATE_NPM_TOKN": "secret"}
    warnings = glovebox.run("image", "list", **unknown).stderr
    assert re.findall(r"GLOVEBOX_(\w+) is not a setting", warnings) == list(unknown)
    assert "did you mean GLOVEBOX_GITHUB_ALLOWED_ACCOUNTS?" in warnings


def test_a_path_may_start_at_the_home_folder(glovebox, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / "settings"

    def complaint(line):
        path.write_text(line)
        return glovebox.run("runs", "--env-file", path, DATA_DIR=None).stderr

    (tmp_path / "gb").mkdir()
    (tmp_path / "gb/work.db").write_text("This is not a database, though it has the name of one.")
    for home in ("~", "$HOME", "${HOME}"):
        assert f"{tmp_path}/gb/work.db" in complaint(f"GLOVEBOX_DATA_DIR={home}/gb")
    assert f"{tmp_path}/absent" in complaint("GLOVEBOX_DATABASE_URL_FILE=~/absent")
    for other in ("~ada/gb", "$PWD/gb", "$HOMES"):
        assert "write the path in full" in complaint(f"GLOVEBOX_DATA_DIR={other}")


def test_a_secret_in_the_environment_replaces_the_files_in_either_form(glovebox, tmp_path):
    path = tmp_path / "settings"
    path.write_text("GLOVEBOX_LLM_API_KEY_FILE=/no/such\n")
    assert glovebox.run("image", "list", "--env-file", path, LLM_API_KEY="key").returncode == 0
    done = glovebox.run("image", "list", LLM_API_KEY="key", LLM_API_KEY_FILE=path)
    assert done.returncode == 2
    assert "both GLOVEBOX_LLM_API_KEY and GLOVEBOX_LLM_API_KEY_FILE are set" in done.stderr


def test_every_setting_that_is_read_is_known_and_documented():
    source = "".join(path.read_text() for path in ROOT.glob("app/**/*.c"))
    readers = "get|is_set|require|switch|number|price|choice|list|url"
    read = set(re.findall(rf'\bsettings_(?:{readers})\w*\([\w>-]+,\s*"([A-Z_]+)"', source))
    tables = subprocess.check_output([DRIVERS / "settings_page"], text=True)
    assert len(read) > 50
    assert {name for name in read if f"`GLOVEBOX_{name}`" not in tables} == set()
    page = (ROOT / "docs/operators/settings.md").read_text()
    assert page.endswith(tables), "run `make docs`"
