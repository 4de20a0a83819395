"""Whether each source's speed can be believed.

Whole km/h stay the same for minutes on cruise control, so a constant speed is wrong only when
another source contradicts it.
"""

from edge_app.core.checks.continuity import Continuity, Limits
from edge_app.core.checks.range_check import BABBLING
from edge_app.core.samples import Source, Speed
from edge_app.core.units import SECOND_NS

SPEED = Limits(noise=6.0, per_s=54.0, run=3)  # km/h; 54 a second is 1.5 g.
GPS_SPEED = Limits(noise=6.0, per_s=36.0, run=2)
# Beyond what a speedometer's optimism and a GPS's lag explain.
DISAGREE_KMH = 8.0
DISAGREE_SHARE = 0.12
CONTRADICTED_NS = 3 * SECOND_NS


class Witness:
    __slots__ = ("changed_ns", "continuity", "doubted_ns", "latest", "problem")

    def __init__(self, speed: Speed) -> None:
        self.continuity = Continuity(GPS_SPEED if speed.source == "gps" else SPEED)
        self.latest = speed
        self.changed_ns: int | None = None
        self.doubted_ns: int | None = None
        self.problem: str | None = None


class SpeedCheck:
    def __init__(self) -> None:
        self._witnesses: dict[Source, Witness] = {}

    def problem(self, source: Source) -> str | None:
        return self._witnesses[source].problem

    def accepts(self, speed: Speed) -> bool:
        """A refusal with no `problem` is a passing glitch: the reading before it still stands."""
        witness = self._witnesses.get(speed.source)
        if witness is None:
            witness = self._witnesses[speed.source] = Witness(speed)
        if not witness.continuity.accepts(speed.t_ns, speed.speed_kmh):
            if witness.continuity.babbling:
                witness.problem = BABBLING
            return False
        if speed.speed_kmh != witness.latest.speed_kmh or witness.problem == BABBLING:
            witness.changed_ns, witness.doubted_ns, witness.problem = speed.t_ns, None, None
        witness.latest = speed
        if len(self._witnesses) > 1:
            self._cross_examine(witness)
        return witness.problem is None

    def _cross_examine(self, witness: Witness) -> None:
        """Once found stuck, a source stays so until it changes or another agrees with it."""
        speed = witness.latest
        others = [
            other
            for other in self._witnesses.values()
            if other is not witness
            and other.problem is None
            and speed.t_ns - other.latest.t_ns <= other.latest.ttl_ns
        ]
        allowed_kmh = max(DISAGREE_KMH, DISAGREE_SHARE * speed.speed_kmh)
        if any(abs(other.latest.speed_kmh - speed.speed_kmh) <= allowed_kmh for other in others):
            witness.doubted_ns = witness.problem = None
        elif accuser := next((other for other in others if _is_livelier(other, witness)), None):
            if witness.doubted_ns is None:
                witness.doubted_ns = speed.t_ns
            elif witness.problem is None and speed.t_ns - witness.doubted_ns >= CONTRADICTED_NS:
                witness.problem = (
                    f"stuck at {speed.speed_kmh:.0f} km/h, against "
                    f"{accuser.latest.speed_kmh:.0f} from {accuser.latest.source}"
                )
        else:
            witness.doubted_ns = None


def _is_livelier(other: Witness, witness: Witness) -> bool:
    if other.changed_ns is None:  # If neither has ever changed, a dead source is the one at 0.
        return witness.changed_ns is None and witness.latest.speed_kmh == 0
    return witness.changed_ns is None or other.changed_ns > witness.changed_ns
