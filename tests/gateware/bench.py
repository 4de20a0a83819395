"""Runs the emitted Verilog under Verilator. Sensor models see nothing but its pins."""

import ctypes
import heapq
import subprocess
from bisect import bisect_right
from collections import defaultdict
from itertools import count, pairwise
from pathlib import Path

INPUTS = ("reset", "pull_scl", "pull_sda", "echo_a", "echo_b")
OUTPUTS = (
    *("scl", "sda", "enable", "uart_tx", "trigger_a", "trigger_b"),
    *("led_running", "led_lidar_fault", "led_a_fault", "led_b_fault"),
)
BIT_US = 1e6 / 115_200


def compile_design(verilog, folder):
    here = Path(__file__).parent
    (folder / "safegap.v").write_text(verilog)
    command = [
        *("verilator", "--cc", "--exe", "--build", "-O3", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
        *("--top-module", "bench", "-CFLAGS", "-fPIC", "-LDFLAGS", "-shared"),
        *("-MAKEFLAGS", "OPT_FAST=-O2", "-MAKEFLAGS", "OPT_GLOBAL=-O1", "-o", "bench.so"),
        *("safegap.v", here / "bench.v", here / "bench.cpp"),
    ]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    design = ctypes.CDLL(str(folder / "obj_dir" / "bench.so"))
    design.power_up.restype = ctypes.c_void_p
    design.power_down.argtypes = design.outputs.argtypes = [ctypes.c_void_p]
    design.run.argtypes = [ctypes.c_void_p, ctypes.c_uint, ctypes.c_long]
    design.run.restype = ctypes.c_long
    return design


class Bench:
    def __init__(self, design, clock_hz):
        self._design = design
        self._chip = design.power_up()
        self._cycles_per_us = clock_hz / 1e6
        self._cycle = 0
        self._inputs = 0
        self._outputs = design.outputs(self._chip)
        self._timers = []
        self._order = count()
        self._watchers = defaultdict(list)
        self.edges = {name: [(0.0, self.level(name))] for name in OUTPUTS}  # (time_us, level)

    def close(self):
        self._design.power_down(self._chip)

    @property
    def now_us(self):
        return self._cycle / self._cycles_per_us

    def level(self, name):
        return self._outputs >> OUTPUTS.index(name) & 1

    def drive(self, name, level):
        bit = 1 << INPUTS.index(name)
        self._inputs = self._inputs | bit if level else self._inputs & ~bit

    def watch(self, name, on_edge):
        self._watchers[name].append(on_edge)

    def after(self, delay_us, action, *args):
        due = self._cycle + round(delay_us * self._cycles_per_us)
        heapq.heappush(self._timers, (due, next(self._order), action, args))

    def run_ms(self, duration_ms):
        end = self._cycle + round(duration_ms * 1000 * self._cycles_per_us)
        while self._cycle < end:
            while self._timers and self._timers[0][0] <= self._cycle:
                _, _, action, args = heapq.heappop(self._timers)
                action(*args)
            until = min(end, self._timers[0][0]) if self._timers else end
            self._cycle += self._design.run(self._chip, self._inputs, until - self._cycle)
            before, self._outputs = self._outputs, self._design.outputs(self._chip)
            changed = before ^ self._outputs
            while changed:
                index = (changed & -changed).bit_length() - 1
                changed &= changed - 1
                name, level = OUTPUTS[index], self._outputs >> index & 1
                self.edges[name].append((self.now_us, level))
                for on_edge in self._watchers[name]:
                    on_edge(level)

    def pulses(self, name, level=1):
        """(start_us, width_us) of each finished stay at `level`."""
        pairs = pairwise(self.edges[name][1:])
        return [(start, end - start) for (start, at), (end, _) in pairs if at == level]

    def uart_bytes(self):
        """(time_us, byte), as a receiver with an exact 115200 baud clock samples the pin."""
        times, levels = zip(*self.edges["uart_tx"], strict=True)
        received, busy_until = [], 0
        for start, level in self.edges["uart_tx"]:
            if level or start < busy_until or start + 9.5 * BIT_US > self.now_us:
                continue
            bits = [levels[bisect_right(times, start + (n + 0.5) * BIT_US) - 1] for n in range(10)]
            busy_until = start + 9.5 * BIT_US
            if (bits[0], bits[9]) == (0, 1):
                received.append((busy_until, sum(bit << n for n, bit in enumerate(bits[1:9]))))
        return received
