"""A real `fleet serve`, and someone who has logged in to it."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from upload.depot import sealed_environment, wait_for

from fleet_app.dashboard.access import Access, login_link_path
from fleet_app.dashboard.door import COOKIE
from fleet_app.receiver.registry import Registry


class Served:
    def __init__(self, root, url, log, process):
        self.root, self.url, self.log, self.process = root, url, log, process
        self._client, self._access = None, Access(Registry(root))

    def stranger(self, **options):
        """A client with no session."""
        return httpx.Client(base_url=self.url, trust_env=False, timeout=60, **options)

    def staff(self):
        client = self.stranger()
        assert client.get(login_link_path(self.root)).status_code == 303
        return client

    def get(self, path, **params):
        """An httpx response, logged in."""
        if not (self._client and self._access.is_session(self._client.cookies[COOKIE])):
            self._client = self.staff()
        return self._client.get(path, params=params or None)

    def log_in(self, page):
        """Gives a browser page a session, and leaves it where it is."""
        with self.stranger() as client:
            cookies = client.get(login_link_path(self.root)).cookies
        page.context.add_cookies(
            [{"name": name, "value": value, "url": self.url} for name, value in cookies.items()]
        )


@contextmanager
def serving(root, *options):
    command = [sys.executable, "-m", "edge_app", "fleet", "serve", "--port", "0", "--store", root]
    with TemporaryDirectory() as folder, (log := Path(folder, "serve.log")).open("wb") as file:
        process = subprocess.Popen(
            [*command, *options], stdout=file, stderr=file, env=sealed_environment()
        )

        def urls():
            assert process.poll() is None, log.read_text()
            return re.findall(r"Receiving at (\S+)\n", log.read_text())

        try:
            yield Served(root, wait_for(urls)[0], log, process)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
                print(log.read_text())  # Pytest shows it if the test fails.
        assert "Traceback" not in log.read_text(), log.read_text()
