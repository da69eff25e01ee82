"""The README and docs/ agree with the product."""

import re
import shlex
import textwrap
from dataclasses import fields
from pathlib import Path

import click
import pytest
import yaml
from tests.world.world import World

from snowdock.cli.main import COMMANDS, main
from snowdock.config.feeds import Feed
from snowdock.config.file import PlainLoader
from snowdock.config.model import Config, Tuning
from snowdock.config.waiting import WaitFor
from snowdock.events import EventType

ROOT = Path(__file__).parents[2]
PAGES = {
    page: page.read_text() for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
MANUAL = "\n".join(PAGES.values())
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return map(textwrap.dedent, re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@each_page
def test_each_configuration_deploys(page, tmp_path):
    for block in blocks(page, "yaml"):
        if re.search(r"^(feeds|jobs|environment):", block, re.MULTILINE):
            world = World(tmp_path, block)
            written = yaml.load(block, PlainLoader)
            assert list(world.config.feeds) == list(written.get("feeds", {})) and world.told == []


@each_page
def test_each_command_line_has_only_real_commands_and_flags(page):
    lines = [line.strip() for block in blocks(page, "sh") for line in block.splitlines()]
    for line in lines + re.findall(r"`(snowdock [^`]+)`", PAGES[page]):
        if line.startswith("snowdock "):
            _, name, *words = shlex.split(line.removesuffix("\\"), comments=True)
            command = main.get_command(click.Context(main), name)
            assert command, line
            flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
            assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, line


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_in_the_manual_and_explains_its_options(name):
    command = main.get_command(click.Context(main), name)
    assert f"snowdock {name}" in MANUAL and command.help
    assert all(option.help for option in command.params if isinstance(option, click.Option))


def test_each_setting_and_event_is_in_the_manual():
    settings = [*Config.model_fields, *Tuning.model_fields, *WaitFor.model_fields, *(f.name for f in fields(Feed))]
    assert [name for name in [*settings, *EventType] if not re.search(rf"`{name}\b|\b{name}:", MANUAL)] == []
