import pytest
from driving import only, run, samples

from edge_app.core.alerts.tracker import CONFIRM_NS
from edge_app.core.calibration import Calibration
from edge_app.core.engine import run_drive
from edge_app.core.outputs import Envelope, Summary
from edge_app.core.samples import Camera, Gap, Speed, Start, Tick
from edge_app.core.settings import Settings
from edge_app.core.units import to_ns

SENSORS = {
    "lidar": lambda t_ns: Gap(t_ns, "lidar", None),
    "long lidar": lambda t_ns: Gap(t_ns, "lidar", None, reach_m=120),
    "faulty lidar": lambda t_ns: Gap(t_ns, "lidar", None, valid=False),
    "ultrasonic": lambda t_ns: Gap(t_ns, "ultrasonic_a", None, reach_m=4),
    "camera": Camera,
    "dazzled camera": lambda t_ns: Camera(t_ns, failsafe=True),
    "obstacles": lambda t_ns: Gap(t_ns, "mobileye", None, reach_m=80),
}


def drive(*names, from_s=0, to_s=2, speed_kmh=50):
    for step in range(from_s * 10, to_s * 10):
        t_ns = to_ns(step / 10)
        yield Speed(t_ns, "obd", speed_kmh)
        yield from (SENSORS[name](t_ns) for name in names)
        yield Tick(t_ns)


@pytest.mark.parametrize(
    ("names", "reach_m", "words"),
    [
        (["lidar"], 40, "the lidar sees 40 m"),
        (["lidar", "camera", "obstacles"], 80, "the Mobileye sees 80 m"),
        (["long lidar", "camera", "obstacles"], 120, "the lidar sees 120 m"),
        (["camera"], 80, "own warning"),
        (["lidar", "camera"], 80, "km/h by the lidar"),
        (["lidar", "dazzled camera", "obstacles"], 40, "the lidar sees 40 m"),
        (["faulty lidar", "ultrasonic"], 0, "no lidar or camera"),
        ([], 0, "no lidar or camera"),
    ],
)
def test_it_is_the_fastest_that_leaves_time_to_confirm_and_to_warn(names, reach_m, words):
    [envelope] = only(Envelope, run(drive(*names)))

    needed_m_per_kmh = (2.1 + CONFIRM_NS / 1e9) / 3.6
    assert 0 <= round(reach_m / needed_m_per_kmh - envelope.closing_kmh, 6) < 1
    assert words in envelope.reason


def test_a_suspect_lidar_protects_at_no_speed():
    start = Start(0, ("obd", "lidar"), Calibration(lidar_empty_km=31))

    [envelope] = only(Envelope, run_drive(start, drive("lidar"), Settings(), None))

    assert (envelope.closing_kmh, "trusted" in envelope.reason) == (0, True)


def test_it_shrinks_as_sensors_fail_and_the_summary_tells_for_how_long():
    outputs = run(
        [
            *drive("lidar", "camera", to_s=3, speed_kmh=80),
            *drive("lidar", from_s=3, to_s=9, speed_kmh=80),
            *drive(from_s=9, to_s=11, speed_kmh=80),
        ]
    )

    both, lidar, none = (envelope.closing_kmh for envelope in only(Envelope, outputs))
    [summary] = only(Summary, outputs)
    assert both > 80 > lidar > none == 0
    assert summary.envelope_kmh == lidar
    assert summary.envelope_share == {str(both): 0.3, str(lidar): 0.6, "0": 0.1}
    assert summary.within_envelope_share == 0.3


def test_a_drive_files_envelope_is_unknown():
    [summary] = only(Summary, run(samples(5, 50, 30.0)))

    assert (summary.envelope_kmh, summary.within_envelope_share) == (None, None)
    assert summary.envelope_share == {"unknown": 1}
