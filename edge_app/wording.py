"""Counts and names, fit to stand in a message."""


def printable(line: str) -> str:
    """A file's name may hold a line end, an escape code or bytes that are not UTF-8."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
