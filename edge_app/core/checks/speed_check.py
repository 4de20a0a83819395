"""Whether each source's speed can be believed.

Whole km/h stay the same for minutes on cruise control, so a constant speed is wrong only when
another source contradicts it.
"""

from edge_app.core.checks.continuity import Continuity, Limits
from edge_app.core.checks.range_check import BABBLING
from edge_app.core.samples import Source, Speed
from edge_app.core.units import SECOND_NS

SPEED = Limits(noise=1.2, per_s=36.0, run=3)  # km/h; 36 a second is 1 g.
GPS_SPEED = Limits(noise=3.0, per_s=36.0, run=2)
# Beyond what a speedometer's optimism and a GPS's lag explain.
DISAGREE_KMH = 8.0
DISAGREE_SHARE = 0.12
CONTRADICTED_NS = 3 * SECOND_NS
# Some cars update their speed only once a second, however often they are asked.
HELD_STEP_KMH = 30.0
ALONE_NS = 30 * SECOND_NS
CHANGE_KMH = 0.99  # Less is a GPS's noise.
# A source that has jumped is trusted against the others again once it has followed the car so far.
CHANGES_AFTER_A_JUMP = 3


class Witness:
    def __init__(self, speed: Speed) -> None:
        self.limits = GPS_SPEED if speed.source == "gps" else SPEED
        self.continuity = Continuity(self.limits)
        self.latest = self.believed = speed
        self.steady_kmh = speed.speed_kmh
        self.changed_ns: int | None = None
        self.doubted_ns: int | None = None
        self.changes_owed = 0
        self.problem: str | None = None

    def could_reach(self, speed: Speed) -> bool:
        elapsed_s = (speed.t_ns - self.believed.t_ns) / SECOND_NS
        step_kmh = abs(speed.speed_kmh - self.believed.speed_kmh)
        return step_kmh <= self.limits.noise + self.limits.per_s * elapsed_s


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
            if abs(speed.speed_kmh - witness.believed.speed_kmh) > HELD_STEP_KMH:
                witness.changes_owed, witness.steady_kmh = CHANGES_AFTER_A_JUMP, speed.speed_kmh
            if witness.continuity.babbling:
                witness.problem, witness.changes_owed = BABBLING, CHANGES_AFTER_A_JUMP
            return False
        witness.latest = speed
        if abs(speed.speed_kmh - witness.steady_kmh) > CHANGE_KMH:
            witness.steady_kmh = speed.speed_kmh
            if witness.changes_owed:
                witness.changes_owed -= 1
            else:
                witness.changed_ns, witness.doubted_ns, witness.problem = speed.t_ns, None, None
        self._cross_examine(witness)
        if witness.problem is None:
            witness.believed = speed
        return witness.problem is None

    def _cross_examine(self, witness: Witness) -> None:
        """Once found stuck, a source stays so until it changes or another agrees with it."""
        speed, others = witness.latest, []
        allowed_kmh = max(DISAGREE_KMH, DISAGREE_SHARE * speed.speed_kmh)
        for other in self._witnesses.values():
            theirs = other.believed
            if other is witness or other.problem or speed.t_ns - theirs.t_ns > theirs.ttl_ns:
                continue
            if abs(theirs.speed_kmh - speed.speed_kmh) <= allowed_kmh:
                witness.doubted_ns, witness.problem, witness.changes_owed = None, None, 0
                return
            others.append(other)
        if witness.changes_owed:
            back_again = abs(speed.speed_kmh - witness.believed.speed_kmh) <= DISAGREE_KMH
            # A source that was contradicted stays out through a pause in the others' readings.
            if others:
                witness.doubted_ns = speed.t_ns
            is_alone = witness.doubted_ns is None or speed.t_ns - witness.doubted_ns > ALONE_NS
            if back_again or (is_alone and witness.could_reach(speed)):
                witness.doubted_ns, witness.problem, witness.changes_owed = None, None, 0
            else:
                witness.problem = witness.problem or f"jumped to {speed.speed_kmh:.0f} km/h"
        elif accuser := next((other for other in others if _is_livelier(other, witness)), None):
            if witness.doubted_ns is None:
                witness.doubted_ns = speed.t_ns
            elif witness.problem is None and speed.t_ns - witness.doubted_ns >= CONTRADICTED_NS:
                witness.problem = (
                    f"stuck at {speed.speed_kmh:.0f} km/h, against "
                    f"{accuser.believed.speed_kmh:.0f} from {accuser.believed.source}"
                )
        else:
            witness.doubted_ns = None


def _is_livelier(other: Witness, witness: Witness) -> bool:
    if other.changed_ns is None:  # If neither has ever changed, a dead source is the one at 0.
        return witness.changed_ns is None and witness.latest.speed_kmh == 0
    return witness.changed_ns is None or other.changed_ns > witness.changed_ns
