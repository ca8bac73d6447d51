import pytest
from support.product import Glovebox


@pytest.fixture
def glovebox(tmp_path):
    """The program, with a data folder of its own."""
    return Glovebox(tmp_path / "data")
