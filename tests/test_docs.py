"""The manual names what exists, and all of it."""

import re
from pathlib import Path

import click
import msgspec
import pytest

from edge_app.cli.main import safegap
from edge_app.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(group, depth=2):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group) and depth > 1:
            yield from (f"{name} {inner}" for inner in commands(command, depth - 1))
        elif not command.hidden:
            yield name


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_has_every_command():
    listed = set(re.findall(r"`([a-z -]+)`", (ROOT / "docs/commands.md").read_text()))

    assert set(commands(safegap)) - listed == set()


def test_the_references_have_every_config_key():
    text = (ROOT / "docs/config.md").read_text() + (ROOT / "docs/motion.md").read_text()
    schemas = msgspec.json.schema(Config)["$defs"].values()

    keys = {key for schema in schemas for key in schema["properties"]}
    assert keys - set(re.findall(r"\w+", text)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
