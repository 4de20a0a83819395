"""Which of the fitted sensors work, and why the others do not."""

from edge_app.core.outputs import Health, Output
from edge_app.core.samples import Source

NOT_HEARD_YET = "starting"


class SensorHealth:
    def __init__(self, sensors: tuple[Source, ...], outputs: list[Output]) -> None:
        self._outputs = outputs
        self._good_until_ns: dict[Source, int] = {}
        self._problems: dict[Source, str] = {}
        self._advice: dict[Source, str | None] = {}
        self._remarks: dict[Source, str] = {}
        self.states = {source: Health(0, source, False, "") for source in sensors}
        self.any_fault = bool(sensors)

    def heard(self, source: Source, until_ns: int) -> None:
        self._good_until_ns[source] = until_ns
        if self._problems:
            self._problems.pop(source, None)

    def failed(self, source: Source, problem: str) -> None:
        self._good_until_ns[source] = -1
        self._problems[source] = problem

    def explain(self, source: Source, text: str) -> None:
        """Keeps a reason to show, should the source's readings expire before the next one."""
        self._problems[source] = text

    def advise(self, source: Source, text: str | None) -> None:
        """Something to know about a sensor that works, until it is withdrawn with None."""
        self._advice[source] = text

    def remark(self, source: Source, text: str) -> None:
        """The same, for the rest of the trip. The map has no health, so GPS speaks for it."""
        self._remarks["gps" if source == "map" else source] = text

    def check(self, t_ns: int) -> None:
        any_fault = False
        for source, state in self.states.items():
            until_ns = self._good_until_ns.get(source)
            ok = until_ns is not None and t_ns <= until_ns
            if ok:
                advice, remark = self._advice.get(source), self._remarks.get(source)
                detail = f"{advice}; {remark}" if advice and remark else advice or remark or ""
            else:
                silence = NOT_HEARD_YET if until_ns is None else "no readings"
                any_fault, detail = True, self._problems.get(source, silence)
            if ok != state.ok or detail != state.detail:
                self.states[source] = Health(t_ns, source, ok, detail)
                self._outputs.append(self.states[source])
        self.any_fault = any_fault
