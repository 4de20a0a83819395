"""The one error that users see."""


class SafeGapError(Exception):
    """Something the user can put right. The message is one line: the cause, then the fix."""
