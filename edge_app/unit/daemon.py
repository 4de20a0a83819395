"""Starts the alert loop with all that it needs, and stands aside for a technician's command."""

import os
import sys
import time
from contextlib import ExitStack, closing, suppress
from importlib import import_module
from pathlib import Path

from edge_app.config import Config, load_config
from edge_app.core.calibration import Calibration
from edge_app.core.power.trips import Trips
from edge_app.core.samples import Start
from edge_app.errors import SafeGapError
from edge_app.model import Model, load_model
from edge_app.trial import current_phase, is_consent_refused
from edge_app.unit.alert_loop import AlertLoop, StopRequest
from edge_app.unit.calibration_file import load_calibration
from edge_app.unit.inputs import Inputs
from edge_app.unit.journal import Journal
from edge_app.unit.locks import VisitWatch, mark_daemon_alive, try_lock
from edge_app.unit.notify import Notifier
from edge_app.unit.pins import open_pins
from edge_app.unit.processes import FORKER
from edge_app.unit.recorder_link import RecorderLink
from edge_app.unit.recorder_messages import LogState
from edge_app.unit.status_socket import StatusServer

VISIT_POLL_S = 0.1
RESUMED = "SAFEGAP_RESUMED"


def run_unit(config_path: Path, as_json: bool) -> None:
    """Runs until SIGTERM or Ctrl-C."""
    stop, notifier = StopRequest(), Notifier()
    config = load_config(config_path)
    with suppress(Exception):  # Loading the model reports it.
        import_module("numpy")  # Before the fork, or its import would copy the shared pages.
    FORKER.fork_now()
    log_dir = Path(config.log.dir).expanduser()
    visit = VisitWatch(log_dir)
    if RESUMED not in os.environ:
        mark_daemon_alive(log_dir)
    if visit.is_asked():
        notifier.ready("Standing aside for a technician")
        while visit.is_asked() and not stop.made:
            notifier.feed_watchdog(time.monotonic_ns())
            time.sleep(VISIT_POLL_S)
        if stop.made:
            return
        notifier.changing_over()
        config = load_config(config_path)  # The technician may have corrected it.
    log = _watch_the_road(config, as_json, stop, visit, notifier)
    if log.problem or log.not_written:
        cause = log.problem or "logging was interrupted"
        problem = (
            f"the trip log is incomplete: {cause}; {log.not_written:,} records are known lost; "
            "check log.dir and the disk"
        )
        if stop.made:
            raise SafeGapError(problem)
        print(f"safegap: {problem}", file=sys.stderr)
    if not stop.made:
        # The same process, begun anew: that frees every pin, port and lock, whoever holds it.
        os.execve(sys.executable, sys.orig_argv, os.environ | {RESUMED: "1"})


def _watch_the_road(
    config: Config, as_json: bool, stop: StopRequest, visit: VisitWatch, notifier: Notifier
) -> LogState:
    if not config.sensors():
        raise SafeGapError("the config fits no sensor; add a section such as [obd] or [range]")
    log_dir = Path(config.log.dir).expanduser()
    _claim(log_dir)
    if config.outputs.trace and RESUMED not in os.environ:
        with suppress(FileNotFoundError):
            os.close(os.open(config.outputs.trace, os.O_WRONLY | os.O_TRUNC))
    with ExitStack() as stack:
        stack.callback(FORKER.close)
        pins = stack.enter_context(closing(open_pins(config.outputs)))
        status = stack.enter_context(closing(_status_if_possible(log_dir)))
        inputs = stack.enter_context(closing(Inputs(config)))
        model = _model_if_possible(config)
        calibration = _calibration_if_possible(log_dir)
        phase = current_phase(config)
        journal = stack.enter_context(closing(Journal(as_json, faults_only=notifier.is_service)))
        recorder = RecorderLink(config, model.sha256 if model else None, phase)
        recorder.withholds = is_consent_refused(config)
        try:
            start = Start(time.monotonic_ns(), config.sensors(), calibration, phase)
            classify, zones = model.classify if model else None, config.privacy.zones
            trips = Trips(start, config, config.power, classify, recorder.records, zones)
            loop = AlertLoop(config, trips, inputs, pins, recorder, journal, status, notifier)
            loop.run(stop, visit)
            (notifier.stopping if stop.made else notifier.changing_over)()
        finally:
            log = recorder.close()
    return log


def _claim(log_dir: Path) -> None:
    """Held until exit. A second unit would garble the first one's ports and pins."""
    with suppress(OSError):  # The recorder reports a bad disk. The warnings start all the same.
        if not try_lock(os.open(log_dir, os.O_RDONLY)):
            raise SafeGapError(f"a unit is already running with {log_dir}; stop it first")


def _status_if_possible(log_dir: Path) -> StatusServer:
    server = StatusServer()
    try:
        server.listen(log_dir)
    except OSError as error:
        problem = f"{log_dir}: {error.strerror or error}"
        print(f"safegap: `safegap status` will not see this unit: {problem}", file=sys.stderr)
    return server


def _model_if_possible(config: Config) -> Model | None:
    try:
        model = load_model(config)
    except SafeGapError as error:
        print(f"safegap: running without the CNN: {error}", file=sys.stderr)
        return None
    for note in model.notes:
        print(f"safegap: {note}", file=sys.stderr)
    return model


def _calibration_if_possible(log_dir: Path) -> Calibration:
    try:
        return load_calibration(log_dir)
    except SafeGapError as error:
        print(f"safegap: {error}", file=sys.stderr)
        return Calibration()
