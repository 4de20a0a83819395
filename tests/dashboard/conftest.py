import pytest
from dashboard.site import serving
from dashboard.small_fleet import fill_small_fleet


@pytest.fixture(scope="package")
def fleet(tmp_path_factory):
    fill_small_fleet(root := tmp_path_factory.mktemp("fleet"))
    with serving(root) as served:
        yield served


@pytest.fixture(scope="package")
def empty(tmp_path_factory):
    tiles = "https://tiles.invalid/{z}/{x}/{y}.png"
    with serving(tmp_path_factory.mktemp("empty"), "--tiles", tiles) as served:
        yield served
