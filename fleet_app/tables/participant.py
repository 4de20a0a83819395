"""The one spelling under which the store keeps a participant's name, and looks it up."""

from unicodedata import normalize


def participant_name(text: str) -> str:
    """An accented letter may be one character or two, depending on where it was typed."""
    return normalize("NFC", text)
