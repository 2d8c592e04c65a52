"""The pages agree with each other and with the program."""

import re
import shlex
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
from sphericaldreamer.core.spec import Stop, Way, WorldSpec
from sphericaldreamer.core.worker import cli

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8") for page in (*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"))
}
REFERENCE = PAGES[ROOT / "docs/commands.md"] + PAGES[ROOT / "docs/worker.md"]
SOURCE_FOLDERS = ("core", "ops", "panels", "sphericaldreamer_addon", "tools")
BLOCK = re.compile(r"```.*?```", re.DOTALL)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


@pytest.fixture(scope="module")
def parser():
    return cli._parser()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
            yield page, (page.parent / file).resolve() if file else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in links()
        if not target.is_file() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_every_page_and_picture_is_linked():
    files = {file for file in (ROOT / "docs").rglob("*") if file.is_file()}
    assert not files - {target for page, target, _ in links() if target != page}


def test_pages_that_the_source_names_exist():
    sources = [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*.[pj][ys]")]
    named = {name for file in sources for name in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))}
    assert named
    assert not [name for name in named if not (ROOT / name).is_file()]


def test_the_reference_has_every_command_and_exactly_their_options(parser):
    commands = parser._subparsers._group_actions[0].choices
    assert not [name for name in commands if not re.search(rf"`{name}[` ]", REFERENCE)]
    options = {option for command in commands.values() for option in command._option_string_actions}
    assert set(OPTION.findall(REFERENCE)) == options - {"-h"}


def test_the_reference_has_every_key_of_the_spec():
    keys = [key.name for holder in (WorldSpec, Stop, Way) for key in fields(holder)]
    assert not [key for key in keys if f"`{key}`" not in REFERENCE]


def test_every_example_is_a_command_that_parses(parser):
    blocks = "\n".join(block for text in PAGES.values() for block in BLOCK.findall(text))
    examples = re.findall(r"^sphericaldreamer (.*)", blocks.replace("\\\n", ""), re.MULTILINE)
    examples += re.findall(r"\| `(\w+ walk\b[^`]*)`", PAGES[ROOT / "docs/manual.md"])
    assert examples
    for example in examples:
        parser.parse_args(shlex.split(example, comments=True))


def test_the_manifest_the_package_and_the_changelog_name_one_version():
    manifest, package = (
        tomllib.loads((ROOT / name).read_text("utf-8"))
        for name in ("blender_manifest.toml", "pyproject.toml")
    )
    newest = re.search(r"^## (.*)", PAGES[ROOT / "CHANGELOG.md"], re.MULTILINE)[1]
    assert manifest["version"] == package["project"]["version"] == newest
