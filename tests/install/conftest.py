import pytest
from install.card import add_unit, flash


@pytest.fixture
def root(tmp_path):
    return flash(tmp_path / "card")


@pytest.fixture
def kit(tmp_path):
    return tmp_path / "kit"


@pytest.fixture
def config(kit):
    return add_unit(kit)
