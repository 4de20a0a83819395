import pytest

from edge_app.config import load_config
from edge_app.errors import SafeGapError


def load(tmp_path, text):
    path = tmp_path / "unit.toml"
    path.write_text(text)
    return load_config(path)


def test_only_the_sections_present_are_fitted(tmp_path):
    config = load(tmp_path, '[obd]\nport = "/dev/rfcomm0"\n[range]\nultrasonics = 1\n')

    assert config.sensors() == ("obd", "lidar", "ultrasonic_a")


def test_relative_paths_start_from_the_config_file(tmp_path):
    config = load(tmp_path, '\ufeff[log]\r\ndir = "/data"\r\n[outputs]\r\ntrace = "pins.csv"\r\n')

    assert (config.log.dir, config.outputs.trace) == ("/data", str(tmp_path / "pins.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[rules]\nspeed_limit = 80",
            "unknown key rules.speed_limit; did you mean speed_limit_kmh",
        ),
        ("[OBD]", "unknown key OBD; did you mean obd"),
        ("[obd]\nxyz = 1", "unknown key obd.xyz; use one of port, "),
        ('[warnings]\nsensitivity = "high"', 'use "early" or "normal"|use "normal" or "early"'),
        ('[rules]\nspeed_limit_kmh = "80"', "rules.speed_limit_kmh: expected float, got str"),
        ("[rules]\naccel_mps2 = nan", "rules.accel_mps2"),
        ("[rules]\nsegment_s = 11", "rules.segment_s: expected int <= 10"),
        ("[zones]\navoidable_s = 3", "must rise in that order"),
        ("[outputs]\nred_pin = 18", "a pin of their own"),
        ("[buttons]\nmute_pin = 6", "a pin of its own"),
        ("[buttons]\nwrong_pin = 18", "buttons.wrong_pin is also"),
        ("version = 2", "version cannot be 2; use 1"),
        ("obd = 3", "obd: expected a .table."),
        ("[rules", "not UTF-8 TOML"),
        ("a = " + "[" * 5000, "not UTF-8 TOML"),
        ("#" * 70_000, "over 64 KiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_in_one_line(tmp_path, text, message):
    with pytest.raises(SafeGapError, match=message) as error:
        load(tmp_path, text)

    assert "\n" not in str(error.value)
