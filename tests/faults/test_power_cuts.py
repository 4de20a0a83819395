"""Real units, killed whole at random moments. Print the losses with `pytest -s`."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from recording import kill_at_random, make_image, mounted, read_whole

from edge_app.core.units import SECOND_NS
from edge_app.unit.recovery import recover
from edge_app.unit.trip_store import numbered_trips, sealed_trips


def losses_s(log_dir, cuts_ns):
    """Each unit has recovered the trip before its own, which leaves only the last."""
    trips = [trip for _, trip in numbered_trips(log_dir)]
    assert len(trips) == len(cuts_ns)
    assert len(trips) == 1 or sealed_trips(log_dir)
    for trip in trips:
        recover(trip)
    assert sealed_trips(log_dir) == trips
    losses = []
    for trip, cut_ns in zip(trips, cuts_ns, strict=True):
        samples, facts = read_whole(trip)
        assert facts["records_not_written"] == 0
        losses.append((cut_ns - max(sample.t_ns for sample in samples)) / SECOND_NS)
    return losses


def assert_within_a_second(losses):
    print(f"{len(losses)} cuts: mean {sum(losses) / len(losses):.2f} s, worst {max(losses):.2f} s")
    assert max(losses) <= 1


@pytest.mark.parametrize(
    ("units", "kills_each"),
    [(1, 3), pytest.param(4, 50, marks=[pytest.mark.soak, pytest.mark.timeout(900)])],
)
def test_a_kill_at_any_moment_loses_at_most_a_second(tmp_path, units, kills_each):
    folders = [tmp_path / str(n) for n in range(units)]
    with ProcessPoolExecutor(units, get_context("fork")) as pool:
        cuts_ns = list(pool.map(kill_at_random, folders, [kills_each] * units))

    logs = zip(folders, cuts_ns, strict=True)
    assert_within_a_second([s for folder, cuts in logs for s in losses_s(folder / "log", cuts)])


@pytest.mark.soak
def test_a_power_cut_under_ext4_loses_at_most_a_second(tmp_path):
    """A copy of a mounted image has what reached the device, and nothing that was only cached."""
    losses = []
    for n in range(10):
        image = make_image(tmp_path / "disk.img", 32)
        with mounted(image, tmp_path / "disk") as disk:
            cuts_ns = kill_at_random(tmp_path / str(n), 1, disk / "log")
            shutil.copyfile(image, tmp_path / "cut.img")
        image.unlink()
        with mounted(tmp_path / "cut.img", tmp_path / "after") as disk:
            losses += losses_s(disk / "log", cuts_ns)
        (tmp_path / "cut.img").unlink()

    assert_within_a_second(losses)
