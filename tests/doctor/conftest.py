import subprocess

import pytest
from doctor.garage import Garage
from upload.depot import Receiver


@pytest.fixture(scope="session")
def new_garage(tmp_path_factory):
    """Units of one fleet, whose receiver has a certificate of its own making."""
    folder = tmp_path_factory.mktemp("doctor")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
    new += "-subj /CN=fleet -addext subjectAltName=IP:127.0.0.1 -keyout fleet.key -out fleet.pem"
    subprocess.run(new.split(), cwd=folder, check=True, capture_output=True)
    certificate = folder / "fleet.pem"
    with Receiver(folder, "--tls-cert", certificate, "--tls-key", folder / "fleet.key") as receiver:

        def make():
            return Garage(tmp_path_factory.mktemp("car"), receiver, certificate)

        make.receiver = receiver
        yield make


@pytest.fixture
def garage(new_garage):
    with new_garage() as made:
        yield made
