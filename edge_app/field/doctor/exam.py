"""Runs all the checks side by side, against one deadline, and keeps the record."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from edge_app.config import Config, load_config
from edge_app.core.samples import Clock
from edge_app.core.units import SECOND_NS
from edge_app.errors import SafeGapError
from edge_app.field.doctor import board, jobs, readiness
from edge_app.field.doctor.buttons import ButtonCheck
from edge_app.field.doctor.disk import NEW_CARD, check_disk
from edge_app.field.doctor.finding import Finding, failed, from_message, passed, worst
from edge_app.field.doctor.gps import check_map
from edge_app.field.doctor.keys import terminal_keys
from edge_app.field.doctor.outputs import check_outputs
from edge_app.field.doctor.receiver import NO_NETWORK, check_receiver
from edge_app.field.doctor.report import Report
from edge_app.field.doctor.sensors import SensorChecks
from edge_app.field.records import save_record
from edge_app.field.visit import become_unit_user, visiting
from edge_app.unit.utc import system_utc_offset_ns

LIMIT_S = 55.0  # The rest of the minute is for Python to start and to end.
CLOSING_S = 6.0  # Kept back from the devices, for the last checks and the record.
RECEIVER_LIMIT_S = 15.0
BRIEF_S = 2.0


def examine(config_path: Path, root: Path, say: Callable[[str], None]) -> Report:
    deadline = jobs.Deadline(LIMIT_S)
    throttling = board.read_throttling(root)
    try:
        become_unit_user(load_config(config_path))
        config = load_config(config_path)  # Again, as the service must be able to.
    except (SafeGapError, OSError) as error:
        finding = from_message("config", "FAIL", error, "let the service's user read it")
        return _report([finding], deadline, root)
    return Exam(config, root, deadline, say).run(throttling)


def _report(
    checks: list[Finding], deadline: jobs.Deadline, root: Path, **identity: str | None
) -> Report:
    duration_s, model = round(LIMIT_S - deadline.left_s, 1), board.pi_model(root)
    report = Report(worst(checks), checks, duration_s, version("safegap"), model)
    return replace(report, **identity)


class Exam:
    def __init__(
        self, config: Config, root: Path, deadline: jobs.Deadline, say: Callable[[str], None]
    ) -> None:
        self._config, self._root, self._deadline, self._say = config, root, deadline, say
        self._log_dir = Path(config.log.dir).expanduser()
        self._news: SimpleQueue[str] = SimpleQueue()  # Held back while a question is open.
        self._sensors = SensorChecks(config, root, self._news.put)

    def run(self, throttling: int | None) -> Report:
        config, root, log_dir = self._config, self._root, self._log_dir
        for_devices = self._deadline.within(LIMIT_S, CLOSING_S)
        for_receiver = self._deadline.within(RECEIVER_LIMIT_S)
        receiver = jobs.start(partial(check_receiver, config, log_dir))
        model = jobs.start(partial(readiness.check_model, config))
        disk = jobs.start(partial(check_disk, config.log, root))
        checks = [passed("config", f"valid, with unit.id {config.unit.id}")]
        # The visit lasts to the end, since the pins are free only once this process has gone.
        with ExitStack() as stack:
            self._say("Taking over the sensors")
            was_running = None
            try:
                was_running = stack.enter_context(visiting(config))
            except (SafeGapError, OSError) as error:
                checks.append(from_message("sensors", "FAIL", error, "run it with sudo"))
            else:
                checks += self._check_devices(for_devices)
                checks.append(board.check_service(config, was_running, root))
            self._say("Checking the model, the disk and the receiver")
            checks += [
                jobs.finding_of("model", model, for_devices, "install SafeGap again"),
                jobs.finding_of("disk", disk, for_devices, NEW_CARD),
                board.check_supply(throttling, root),
                called := jobs.finding_of("receiver", receiver, for_receiver, NO_NETWORK, "WARN"),
                *self._check_stored_state(has_sensors=was_running is not None),
            ]
            return self._record(checks, is_online=called.verdict == "PASS")

    def _check_devices(self, deadline: jobs.Deadline) -> list[Finding]:
        config = self._config
        sensing = jobs.start(
            lambda: self._sensors.run(deadline, readiness.calibrated_up(self._log_dir))
        )
        with ExitStack() as stack:
            keys = stack.enter_context(terminal_keys(deadline))
            buttons = config.buttons and ButtonCheck(config, config.buttons)
            if buttons:
                stack.enter_context(closing(buttons))
            by_hand = check_outputs(config.outputs, keys)
            if buttons:
                by_hand.append(buttons.check(keys, deadline))
        self._follow(sensing, deadline)
        why = str(sensing.exception()) if sensing.done() else "time ran out"
        findings = self._sensors.findings(why)
        if config.range and (uart := board.check_uart(config.range.port, self._root)):
            findings = [uart if finding.check == "range" else finding for finding in findings]
        return findings + by_hand

    def _follow(self, job: Future[None], deadline: jobs.Deadline) -> None:
        while deadline.left_s and not job.done():
            with suppress(Empty):
                self._say(self._news.get(timeout=0.05))

    def _check_stored_state(self, has_sensors: bool) -> list[Finding]:
        config, log_dir, gps = self._config, self._log_dir, self._sensors.hearing["gps"]
        checks: dict[str, Callable[[], Finding]] = {
            "map": partial(check_map, config, gps),
            "calibration": partial(readiness.check_calibration, config, log_dir),
            "clock": partial(readiness.check_clock, config, log_dir, gps, system_utc_offset_ns()),
            "trial": partial(readiness.check_trial, config, log_dir),  # After the clock is kept.
        }
        if not (config.map and has_sensors):
            del checks["map"]
        if not has_sensors:  # It would blame a GPS receiver that was never heard.
            del checks["clock"]
        return [self._on_disk(name, check) for name, check in checks.items()]

    def _on_disk(self, name: str, check: Callable[[], Finding]) -> Finding:
        deadline = self._deadline.within(3 * BRIEF_S)
        return jobs.finding_of(name, jobs.start(check), deadline, "mend the disk, and check again")

    def _record(self, checks: list[Finding], is_online: bool) -> Report:
        def save() -> Finding:
            return passed("record", str(save_record(self._log_dir, "doctor", report)))

        report = self._report(checks)
        if (saved := self._on_disk("record", save)).verdict == "FAIL":
            detail = (
                f"the install record is not saved: {saved.detail.partition(': ')[2] or 'no answer'}"
            )
            return self._report([*checks, failed("record", detail, "mend the disk line")])
        if is_online:  # This heartbeat carries the record. Failing that, the uploader's will.
            sending = jobs.start(partial(check_receiver, self._config, self._log_dir))
            self._deadline.within(2 * BRIEF_S).sees_end_of(sending)
        return report

    def _report(self, checks: list[Finding]) -> Report:
        trial, clocks = self._config.trial, self._sensors.hearing["gps"].all(Clock)
        utc = datetime.fromtimestamp(clocks[-1].utc_ns // SECOND_NS, UTC) if clocks else None
        if not utc and system_utc_offset_ns() is not None:
            utc = datetime.now(UTC)
        return _report(
            checks,
            self._deadline,
            self._root,
            unit=self._config.unit.id,
            vehicle=trial.vehicle if trial else None,
            participant=trial.participant if trial else None,
            consent_version=trial.consent_version if trial else None,
            utc=f"{utc:%Y-%m-%dT%H:%M:%SZ}" if utc else None,
        )
