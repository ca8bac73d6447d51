import pytest
from support.product import IMAGE_DIR, Glovebox


@pytest.fixture
def glovebox(tmp_path):
    """The program, with a data folder of its own."""
    return Glovebox(tmp_path / "data")


def pytest_runtest_setup(item):
    if item.get_closest_marker("full_image") and not (IMAGE_DIR / "full").exists():
        pytest.skip(f"there is no image called full in {IMAGE_DIR}")


def pytest_unconfigure(config):
    """Ends the output with one line of totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    skipped = f", {count('skipped')} skipped" if count("skipped") else ""
    print(f"{count('passed')} passed, {count('failed', 'error')} failed{skipped}")
