"""The framer alone, where a result can be placed on an exact clock cycle."""

import pytest

from firmware_bridge.frame import FrameDecoder

sim = pytest.importorskip("amaranth.sim", reason="the gateware extra is not installed")


def two_frames(result_cycle, fault_cycle=None):
    """Frames fall due in cycles 5 and 30."""
    from firmware_bridge.gateware.framer import Framer

    framer, sent = Framer(), bytearray()
    lidar = framer.readings[0]

    async def drive(context):
        context.set(framer.ready, 1)
        for cycle in range(60):
            context.set(framer.due, cycle in (5, 30))
            context.set(lidar.new, cycle == result_cycle)
            context.set(lidar.cm, 256 if cycle >= result_cycle else 255)
            context.set(lidar.fault, cycle == fault_cycle)
            if context.get(framer.valid):
                sent.append(context.get(framer.byte))
            await context.tick()

    simulator = sim.Simulator(framer)
    simulator.add_clock(20e-9)
    simulator.add_testbench(drive)
    simulator.run()
    return [(f.lidar_cm, f.status & 0x09) for f in FrameDecoder().feed(bytes(sent))]


@pytest.mark.parametrize("cycle", [4, 5])
def test_a_result_up_to_the_frames_own_cycle_is_new_in_that_frame_only(cycle):
    assert two_frames(cycle) == [(256, 0x08), (256, 0x00)]


@pytest.mark.parametrize("cycle", [6, 14])
def test_a_result_during_a_frame_waits_whole_for_the_next(cycle):
    assert two_frames(cycle) == [(255, 0x00), (256, 0x08)]


def test_a_fault_cancels_a_result_that_was_not_sent_yet():
    assert two_frames(3, fault_cycle=5) == [(0xFFFF, 0x01), (256, 0x00)]
