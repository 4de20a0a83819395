"""The technician's rehearsal, typed from the guide's own text."""

import os
import re
import sysconfig
import textwrap
from contextlib import closing
from pathlib import Path

import pytest
from install.card import needs
from install.shell import Shell, commission, play_signals

GUIDE = Path(__file__).parents[2] / "docs/technician.md"
# A loopback of its own keeps the guide's port free, and its jobs end with the shell.
APART = [
    *["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"],
    *["sh", "-c", 'ip link set lo up && "$@"', "sh"],
]


def section(title):
    return GUIDE.read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]


def block(text, language):
    return textwrap.dedent(re.search(f"```{language}\n(.*?) *```", text, re.DOTALL)[1])


def commands(title):
    return [line for line in block(section(title), "sh").splitlines() if line]


def test_a_car_takes_four_commands_or_fewer():
    assert 0 < len(commands("In each car")) <= 4


@pytest.mark.soak
@pytest.mark.timeout(600)
@needs("unshare", "ip", "setsid")
def test_the_rehearsal_works_word_for_word(tmp_path):
    (tmp_path / "roster.csv").write_text(block(section("At the desk, once"), "csv"))
    prose = section("Rehearse on a PC").split("```")[-1]
    answers = re.search(r"Answer `calibrate` with (.*?)\. ", prose)[1].split(", ")
    lengths = [answer.strip("`").replace("Enter", "") for answer in answers]
    board_away, button = (tmp_path / path for path in re.findall(r"`touch (\S+)`", prose))
    pins = tmp_path / re.search(r"`tail -f (\S+)`", prose)[1]
    path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"

    with closing(Shell(APART, tmp_path, {"PATH": path, "HOME": str(tmp_path)})) as shell:

        def attend_commission():
            commission(shell, lengths, board_away, button.parent, pins)
            play_signals(shell)

        attend = {
            "safegap commission": attend_commission,
            "safegap status": lambda: shell.sees("Today", "\x03"),
            "safegap deinstall": lambda: shell.sees(r"\[y/N\]", "y\n"),
        }
        said = {
            command: shell.run(command, attend.get(command, lambda: None))
            for command in commands("Rehearse on a PC")
        }
        shell.run("wait")  # No job is left running.
        print(shell.screen)

    assert " 0 FAIL" in said["safegap commission"]
    assert "Recorded." in said["safegap commission"]
    assert re.search(r"car-01.*P001", said["safegap fleet installs"])
    assert "The token is revoked." in said["safegap deinstall"]
    assert list(tmp_path.glob("store/**/*.mcap"))
    assert not [*tmp_path.glob("kit/units/car-01/**/*.mcap")]
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()
