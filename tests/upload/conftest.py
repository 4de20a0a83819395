import re

import pytest
from upload.depot import Receiver


@pytest.fixture(scope="session")
def receiver(tmp_path_factory):
    with Receiver(tmp_path_factory.mktemp("fleet"), "--max-trip-mb", "2") as running:
        yield running


@pytest.fixture
def unit(receiver, request):
    return receiver.unit(re.sub(r"\W", "_", request.node.name)[-60:])


@pytest.fixture
def enrolled(receiver, request):
    return receiver.enrol(re.sub(r"\W", "_", request.node.name)[-60:])
