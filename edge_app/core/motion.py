"""Turns the IMU's counts into the car's motion."""

from edge_app.core.samples import IMU_COUNTS_PER_DPS, ImuBurst, Signal

BIAS_BURSTS = 100


class MotionEstimator:
    """Yaw rate from a box mounted with its z axis up."""

    def __init__(self) -> None:
        self._bias_dps = 0.0
        self._still_bursts = 0

    def update(self, burst: ImuBurst, speed_kmh: float | None) -> list[Signal]:
        rate_dps = (
            sum(record[5] for record in burst.counts) / len(burst.counts) / IMU_COUNTS_PER_DPS
        )
        if speed_kmh == 0:  # The gyro's offset can reach 20 deg/s, and shows at a standstill.
            self._still_bursts = min(self._still_bursts + 1, BIAS_BURSTS)
            self._bias_dps += (rate_dps - self._bias_dps) / self._still_bursts
        return [Signal(burst.t_ns, "yaw_rate_dps", rate_dps - self._bias_dps)]
