"""An HC-SR04 at its pins."""


class UltrasonicModel:
    def __init__(self, bench, side, target_cm):
        self.target_cm = target_cm  # None: no echo.
        self.no_echo_us = 38_000
        self.rise_us = 460  # The burst goes out first.
        self.hangs_once = False  # The next pulse lasts until a later ping's echo ends it.
        self.on_rise = lambda: None
        self.pings_while_listening = 0

        self._bench = bench
        self._pin = f"echo_{side}"
        self._forced = None
        self._echo = self._listening = False
        self._trigger_rose_us = 0
        bench.watch(f"trigger_{side}", self._on_trigger)

    def force(self, level):
        """Holds the echo line at `level`; None hands it back to the sensor."""
        self._forced = level
        self._set_echo(self._echo)

    def _set_echo(self, level):
        self._echo = level
        self._bench.drive(self._pin, level if self._forced is None else self._forced)

    def _on_trigger(self, level):
        if level:
            self._trigger_rose_us = self._bench.now_us
        elif self._listening:
            self.pings_while_listening += 1
        elif self._bench.now_us - self._trigger_rose_us >= 10:
            self._listening = True
            self._bench.after(self.rise_us, self._rise)

    def _rise(self):
        self._set_echo(True)
        self.on_rise()
        if self.hangs_once:
            self.hangs_once = self._listening = False
        else:
            width_us = self.no_echo_us if self.target_cm is None else 58 * self.target_cm
            self._bench.after(width_us, self._fall)

    def _fall(self):
        self._listening = False
        self._set_echo(False)
