import numpy as np
import pytest
from motion import figures, recordings
from motion.rig import Chip, apart_deg, axes, play, random_rotation


@pytest.fixture(scope="module")
def genivi(shared_data):
    return recordings.genivi(shared_data)


def test_genivi_aligns_alike_in_twenty_mountings(genivi):
    chips = figures.mountings(20)

    runs = [play(genivi, chip) for chip in chips]

    assert all(run.aligned_s and run.moved_s is None for run in runs)
    assert max(max(run.errors_deg(chip)) for run, chip in zip(runs, chips, strict=True)) < 3
    found = [c.rotation.T @ axes(run.mountings[-1][1]) for run, c in zip(runs, chips, strict=True)]
    assert max(apart_deg(each, found[0]) for each in found) < 1


def test_a_minute_of_comma2k19_is_too_little_and_it_says_so(shared_data):
    track = recordings.comma2k19(shared_data)

    for chip in figures.mountings(20):
        assert play(track, chip).advice[-1][1] == {"imu": "not aligned yet"}


@pytest.mark.parametrize("start_s", [0, 130, 260, 390])
def test_no_piece_of_genivi_claims_wrong_axes_or_a_move(genivi, start_s):
    piece, chip = genivi.piece(start_s, 550), Chip(random_rotation(np.random.default_rng(start_s)))

    assert max(play(piece, chip).errors_deg(chip), default=0) < 3
    assert play(piece, chip, chip.mounting()).moved_s is None


def test_nine_in_ten_labelled_manoeuvres_are_detected(shared_data):
    found, missed, others = figures.ferreira_score(shared_data)

    assert len(found) + len(missed) == 24
    assert len(found) >= 22
    assert len(others) <= 36
