"""Gradle, Bun, Ruby, PHP and .NET, each through a whole review of a project with no config file."""

import json

import pytest
from standins.registries import Registries
from support import projects
from support.product import BUILD
from support.repos import changed_repo

pytestmark = [pytest.mark.vm, pytest.mark.slow]


def default_images():
    if not (BUILD / "images/default").exists():
        pytest.skip("it needs the default image's Java and Maven: run `make image`")
    return BUILD / "images"


@pytest.mark.parametrize(
    ("project", "downloaded"),
    [
        (projects.bun, None),
        (projects.ruby, "/gems/two-1.0.0.gem"),
        (projects.php, "/phpunit/phpunit/legacy.zip/"),
        (projects.dotnet, "/it.framework.1.0.0.nupkg"),
        (projects.gradle, "//plugins-artifacts.gradle.org/"),
    ],
    ids=["bun", "ruby", "php", "dotnet", "gradle"],
)
def test_a_project_gets_its_toolchain_and_dependencies_and_its_tests_are_counted(
    glovebox, tmp_path, monkeypatch, project, downloaded
):
    settings = {"GATEWAY_CONDA_URL": None, "GATEWAY_GITHUB_URL": None, "SANDBOX_MEMORY": "2G"}
    if project is projects.bun:
        settings["GATEWAY_CONDA_URL"] = "off"
    if project is projects.gradle:
        settings["IMAGE_DIR"] = default_images()
    defaults = tmp_path / "defaults.yml"
    defaults.write_text("timeout: 1800\n")
    monkeypatch.setattr("support.product.PATIENCE", 3600)

    with Registries(tmp_path, relays_others=True) as registries:
        repo = changed_repo(tmp_path / "repo", project(registries, tmp_path), {"a": "a\n"})
        settings |= registries.settings | {"DEFAULT_CONFIG": defaults, "REVIEW_TIMEOUT": 3500}
        report = glovebox.review(repo, **settings)
    shown = json.dumps(report, indent=1)
    assert report["status"] == "completed" and report["refused_egress"] == [], shown
    assert [(c["verdict"], c["head"]["tests_run"]) for c in report["checks"]] == [("passed", 2)], (
        shown
    )
    assert downloaded is None or any(downloaded in url for url in registries.urls())


def test_maven_gets_checksums_with_its_files_and_a_second_repository_a_note(glovebox, tmp_path):
    with Registries(tmp_path, relays_others=True) as registries:
        repo = changed_repo(tmp_path / "repo", projects.maven(registries), {"a": "a\n"})
        settings = registries.settings | {"IMAGE_DIR": default_images(), "GATEWAY_CONDA_URL": None}
        report = glovebox.review(repo, **settings)
    notes = [note for note in report["notes"] if "GLOVEBOX_GATEWAY_ALLOW" in note]
    assert any("https://second.invalid/m2" in note for note in notes), report
    assert [url.rsplit(".", 1)[1] for url in registries.urls() if "/parent-1.0" in url] == ["pom"]
