# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""What each sensor's controller hands to the frame."""

from amaranth.lib.wiring import Out, Signature

from firmware_bridge.frame import NO_TARGET

READING = Signature(
    {
        "cm": Out(16, init=NO_TARGET),
        "new": Out(1),  # High for the first cycle in which `cm` holds a result.
        "fault": Out(1, init=1),  # A sensor that has not answered yet has not seen a clear road.
    }
)
