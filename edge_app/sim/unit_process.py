"""A real `safegap run`, started against a rig."""

import subprocess
import sys
from collections.abc import Callable

from edge_app.errors import SafeGapError
from edge_app.sim.rig import Rig


class UnitProcess:
    def __init__(
        self, rig: Rig, *options: str, stdout: int = subprocess.DEVNULL, stderr: int | None = None
    ) -> None:
        self._rig = rig
        rig.write_config()
        command = [sys.executable, "-P", "-m", "edge_app", "run", "--config", str(rig.config_path)]
        # In its own process group: Ctrl-C is for us, and we then stop it.
        self.process = subprocess.Popen(
            [*command, *options], stdout=stdout, stderr=stderr, process_group=0
        )

    def run_until(self, done: Callable[[], bool]) -> None:
        self._rig.stage.run_until(lambda: done() or self.process.poll() is not None)
        if self.process.returncode is not None:
            raise SafeGapError(f"the unit stopped early, with status {self.process.returncode}")

    def close(self) -> None:
        """The devices stay alive until the unit has sealed its trip."""
        self.process.terminate()
        self._rig.stage.run_until(lambda: self.process.poll() is not None)
