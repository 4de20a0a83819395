import shutil

import pytest
from privacy.stores import Desk, fill


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    desk = fill(tmp_path_factory.mktemp("privacy"))
    desk.registry.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return desk.folder


@pytest.fixture
def desk(filled, tmp_path):
    shutil.copytree(filled, tmp_path / "desk", ignore=shutil.ignore_patterns("*-shm", "*-wal"))
    return Desk(tmp_path / "desk")
