import re
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from obd.protocols import ISO_9141_2, ISO_15765_4_11bit_500k, ISO_15765_4_29bit_500k

from edge_app.sensors.elm327 import decode_speeds_kmh, decode_volts, is_engine_running, parse_apart

CAN_11, CAN_29, K_LINE = ISO_15765_4_11bit_500k([]), ISO_15765_4_29bit_500k([]), ISO_9141_2([])


@pytest.mark.parametrize(
    ("protocol", "lines", "speeds_kmh"),
    [
        (CAN_11, ["7E8 03 41 0D 32"], [50]),
        (CAN_11, ["SEARCHING...", "7E803410D32"], [50]),
        (CAN_11, ["7E8 03 41 0D 00"], [0]),
        (CAN_11, ["7E9 03 41 0D 31", "7E8 03 41 0D 32"], [50, 49]),
        (CAN_11, ["7E8 03 59 02 FF", "7E8 03 41 0D 32", "7E8 03 41 0D 32"], [50]),
        (CAN_29, ["18 DA F1 10 03 41 0D 32"], [50]),
        (K_LINE, ["48 6B 10 41 0D 32 43"], [50]),
        (K_LINE, ["83F110410D32"], []),
        (CAN_11, ["7E8 03 41 0D"], []),
        (CAN_11, ["7E8 03 41 0"], []),
        (CAN_11, ["7E8"], []),
        (CAN_11, ["7E8 04 41 0C 1A F8"], []),
        (CAN_11, ["7E8 03 7F 01 12"], []),
        (CAN_11, ["7E8 03 41 0D FF"], []),
        (CAN_11, ["7E8 03 41 0D 32 <DATA ERROR"], []),
        (CAN_11, ["7E8 03 41 0D 32", "<RX ERROR"], []),
        (CAN_11, ["CAN ERROR"], []),
        (CAN_11, ["NO DATA"], []),
    ],
)
def test_only_a_whole_speed_reply_gives_a_speed(protocol, lines, speeds_kmh):
    assert decode_speeds_kmh(parse_apart(protocol, lines)) == speeds_kmh


@given(st.binary(max_size=6), st.sampled_from([b"", b"\x41", b"\x41\x0d"]))
def test_a_speed_is_only_ever_the_third_byte_of_a_three_byte_speed_reply(tail, head):
    reply = SimpleNamespace(data=bytearray(head + tail), raw=lambda: "")

    for speed_kmh in decode_speeds_kmh([reply]):
        assert head + tail == bytes([0x41, 0x0D, speed_kmh])


def test_real_replies_from_a_ford_decode_to_their_recorded_values(shared_data):
    checked = 0
    for path in shared_data.glob("elm327/**/*.yaml"):
        cases = re.findall(
            r"expected_values:\s+(\w+): ([\d.]+)\s+response: [|'-]*([\s\dA-F]+)", path.read_text()
        )
        assert len(cases) == path.read_text().count("expected_values"), path
        for name, value, response in cases:
            replies = parse_apart(CAN_11, response.split())
            speeds_kmh = decode_speeds_kmh(replies)
            assert speeds_kmh == ([int(value)] if name == "VSS" and value != "255" else []), (
                response
            )
            assert is_engine_running(replies) == (name == "RPM" and float(value) >= 300), response
            checked += 1

    assert checked > 100


@pytest.mark.parametrize(
    ("text", "volts"),
    [("12.6V", 12.6), ("ATRV\r11.25V\r\r>", 11.25), ("0.0V", None), ("112.6V", None), ("?", None)],
)
def test_only_a_car_battery_gives_a_voltage(text, volts):
    assert decode_volts(text) == volts
