"""One line of the doctor's report."""

from typing import Literal, TypeAlias

from msgspec import Struct

Verdict: TypeAlias = Literal["PASS", "WARN", "FAIL"]


class Finding(Struct, frozen=True):
    """It is uploaded, so its words never hold a position or a token."""

    check: str
    verdict: Verdict
    detail: str
    fix: str | None = None
    rate_hz: float | None = None
    delay_ms: int | None = None


def passed(check: str, detail: str) -> Finding:
    return Finding(check, "PASS", detail)


def warned(check: str, detail: str, fix: str) -> Finding:
    return Finding(check, "WARN", detail, fix)


def failed(check: str, detail: str, fix: str) -> Finding:
    return Finding(check, "FAIL", detail, fix)


def from_message(check: str, verdict: Verdict, message: object, fix: str) -> Finding:
    """For a message written as "cause; fix". `fix` stands in if it has none."""
    cause, _, own_fix = str(message).rpartition("; ")
    return Finding(check, verdict, cause or own_fix, own_fix if cause else fix)


def worst(findings: list[Finding]) -> Verdict:
    verdicts = {finding.verdict for finding in findings}
    return "FAIL" if "FAIL" in verdicts else "WARN" if "WARN" in verdicts else "PASS"
