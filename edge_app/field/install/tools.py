"""Runs the system's own programs."""

import subprocess

from edge_app.errors import SafeGapError


def attempt(*command: object, text: str = "") -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, input=text, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise SafeGapError(f"{words[0]} is not on this machine; install it with apt") from None


def run(*command: object, text: str = "") -> str:
    done = attempt(*command, text=text)
    if done.returncode:
        said = " ".join(done.stderr.split())[-400:]
        raise SafeGapError(f"{command[0]} failed: {said}; correct that and run this again")
    return done.stdout
