"""How the installer of toolchains chooses among the versions that are served."""

import runpy

from support.product import ROOT

INSTALLER = runpy.run_path(str(ROOT / "guest/tools/install-tools.py"))


def test_the_nearest_version_is_of_the_same_series_or_else_the_next():
    served = [(1, 80, 0), (1, 80, 2), (1, 83, 0), (1, 83, 1), (1, 90, 0)]
    assert INSTALLER["nearest"](served, (1, 80, 1), 2) == (1, 80, 2)
    assert INSTALLER["nearest"](served, (1, 81), 2) == (1, 83, 1)
    assert INSTALLER["nearest"](served, (1, 99), 2) == (1, 90, 0)


def test_long_term_releases_are_preferred():
    assert INSTALLER["preferred"]([(17, 1), (21, 2), (24, 1)], "java-lts", 1) == (21, 2)
    assert INSTALLER["preferred"]([(22, 1), (23, 1), (999, 0)], "node-lts", 1) == (22, 1)
    assert INSTALLER["preferred"]([(23, 1)], "node-lts", 1) == (23, 1)
    months = [(2025, 10), (2025, 11), (2027, 12)]
    assert [INSTALLER["node_lts"](*month) for month in months] == [22, 24, 27]
