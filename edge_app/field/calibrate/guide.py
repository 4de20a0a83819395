"""Runs the steps in turn, and saves after each, so that stopping half-way loses nothing."""

from collections.abc import Collection
from pathlib import Path

import click

from edge_app.config import Config
from edge_app.core.calibration import Calibration
from edge_app.errors import SafeGapError
from edge_app.field.calibrate.dialogue import Dialogue
from edge_app.field.calibrate.findings import Report, Step
from edge_app.field.calibrate.imu_steps import TITLES, calibrate_imu, forget, has_learnt
from edge_app.field.calibrate.lidar_steps import Taped, calibrate_lidar
from edge_app.field.records import save_record
from edge_app.unit.calibration_file import load_calibration, save_calibration


class Guide:
    """Make it only once a running unit has stood aside, as that saves what it last learnt."""

    def __init__(self, config: Config, dialogue: Dialogue) -> None:
        self._config = config
        self._dialogue = dialogue
        self._log_dir = Path(config.log.dir).expanduser()
        self._log_dir.mkdir(parents=True, exist_ok=True)
        try:
            calibration = load_calibration(self._log_dir)
        except SafeGapError:
            click.echo("safegap: the earlier calibration cannot be read; starting afresh", err=True)
            calibration = Calibration()
        self._report = Report([], calibration)

    def run(self, taped: Taped, skip: Collection[str], moved: Collection[str]) -> Report:
        try:
            self._run_steps(taped, skip, moved)
            self._report.finished = True
        finally:
            if self._report.steps:
                save_record(self._log_dir, "calibrate", self._report)
        return self._report

    def _run_steps(self, taped: Taped, skip: Collection[str], moved: Collection[str]) -> None:
        config, dialogue, report = self._config, self._dialogue, self._report
        if config.range and "lidar" in skip:
            self._keep([Step("aim", "SKIP", "not checked"), Step("offset", "SKIP", "not measured")])
        elif config.range:
            self._keep(*calibrate_lidar(config, taped, report.calibration, dialogue))
        for imu, title in TITLES.items():
            if imu not in config.sensors():
                continue
            if imu in moved:
                self._keep([], forget(imu, report.calibration))
            if imu in skip:
                self._keep([Step(imu, "SKIP", "not checked")])
                continue
            dialogue.say(title, heading=True)
            # Gravity cannot show a turn about the vertical, or a tilt that a floor could have.
            if has_learnt(imu, report.calibration) and dialogue.confirm(
                "Has it been moved or refitted since the car last drove?"
            ):
                self._keep([], forget(imu, report.calibration))
            self._keep(*calibrate_imu(config, imu, report.calibration, dialogue))

    def _keep(self, steps: list[Step], calibration: Calibration | None = None) -> None:
        if calibration is not None and calibration != self._report.calibration:
            save_calibration(self._log_dir, calibration)
            self._report.calibration = calibration
        self._report.steps += steps
        for step in steps:
            self._dialogue.show(step)
