import json
import re
import zipfile
from datetime import date
from importlib.metadata import Distribution
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.world.world import World

from snowdock.cli.main import main
from snowdock.config.file import read_config
from snowdock.config.paths import pattern
from snowdock.ops.init.feed_from_name import propose_feed
from snowdock.ops.init.pip_requirement import pip_requirement

ROOT = Path(__file__).parents[3]
GUIDE = re.findall(r"^\| `([^`]+)` \| `(\w+/[^`]+)` \|$", (ROOT / "docs/getting-started.md").read_text(), re.MULTILINE)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def init(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["init", *arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def proposed_stack(folder):
    (folder / "world").mkdir()
    return World(folder / "world", (folder / "snowdock.yaml").read_text())


@pytest.mark.parametrize(
    ("name", "path"),
    [
        *GUIDE,
        ("orders_2031_01_06.CSV", "orders/orders_{date}.CSV"),
        ("2031-01-06T10-30-00_calls.jsonl", "calls/{date}T*_calls.jsonl"),
        ("calls_20310106103000.csv", "calls/calls_{date}*.csv"),
        ("usage_01-25-2031.csv", "usage/usage_{date:%m-%d-%Y}.csv"),
        ("invoice_99999999.csv", "invoice/invoice_*.csv"),
        ("s3_export0017.csv", "s3_export/s3_export*.csv"),
        ("Budget March 2031.xlsx", "budget/Budget *.xlsx"),
        ("part-00000-f3a9c2d1.parquet", "part/part-*.parquet"),
        ("Übersicht.csv", "ubersicht/Übersicht*.csv"),
        ("売上_20310106.csv", "files/売上_{date}.csv"),
        ("snowdock.csv", "files/snowdock*.csv"),
        ("README", "readme/README*"),
    ],
)
def test_the_proposed_path_follows_from_the_samples_name(name, path):
    assert propose_feed(name).path == path


def test_the_guide_has_examples_of_paths():
    assert len(GUIDE) == 4


@settings(max_examples=500, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"aZ7_-. *?{}#:'\"é表", "2031-01-06", "20310106", "31", "may", ".csv", ".gz"]), min_size=1
    )
)
def test_any_name_matches_its_own_path(pieces):
    name = "".join(pieces)
    proposed = propose_feed(name)
    found = pattern(proposed.path).match(f"{proposed.name}/{name}")
    assert found and not found.problem and not pattern(proposed.path).fixed


def test_the_proposed_feed_loads_the_sample_and_the_next_days_file(here):
    sample = here / "Orders #1 'new': 2031-01-06.csv"
    sample.write_bytes("id;city\n1;Zürich\n2;Köln\n".encode("utf-16"))
    assert "2 rows of 2 columns" in init(sample.name)
    [(name, feed)] = read_config("snowdock.yaml").feeds.items()
    assert feed.encoding is None and feed.separator is None and feed.mode is None
    [copy] = (here / "bucket").glob("*/*")
    key = copy.relative_to(here / "bucket").as_posix()
    assert feed.pattern.match(key).day == date(2031, 1, 6)

    world = proposed_stack(here)
    world.upload(key, copy.read_bytes())
    world.upload(key.replace("01-06", "01-07"), "id,city\n3,Bern\n")
    world.run()
    assert world.rows(name, "city") == ["Bern", "Köln", "Zürich"]


def test_a_name_that_never_changes_is_neither_doubled_nor_wiped_until_a_mode_is_chosen(here):
    (here / "prices.csv").write_text("id,price\n1,2.50\n")
    init("prices.csv")
    world = proposed_stack(here)
    for body in ("id,price\n1,2.50\n", "id,price\n2,3.50\n"):
        world.upload("prices/prices.csv", body)
        world.run()
    assert world.rows("prices") == [1] and "mode" in world.told[0].fix
    world.deploy((here / "snowdock.yaml").read_text().replace("# mode: replace", "mode: replace"))
    world.run(minutes=20)
    assert world.rows("prices") == [2]


def test_a_sample_that_needs_an_option_says_so_and_the_flag_becomes_the_option(here):
    book = openpyxl.Workbook()
    for title in ("North", "South"):
        sheet = book.create_sheet(title)
        for row in (["id", "area"], [1, title], [2, title]):
            sheet.append(row)
    book.save("areas.xlsx")
    assert "--sheet" in init("areas.xlsx", exit_code=1)
    assert [path.name for path in here.iterdir()] == ["areas.xlsx"]
    init("areas.xlsx", "--sheet", "South", "--column", "id=text", "--null-values", "n/a,-")
    feed = read_config("snowdock.yaml").feeds["areas"]
    assert (feed.sheet, feed.columns, feed.null_values) == ("South", {"id": "text"}, ("n/a", "-"))


def test_an_ambiguous_date_order_is_shown_and_noted_in_the_yaml_but_not_set(here):
    (here / "due.csv").write_text("id,due\n1,03/04/2031\n2,05/06/2031\n")
    assert "date_order" in init("due.csv")
    assert "date_order" in (here / "snowdock.yaml").read_text()
    assert read_config("snowdock.yaml").feeds["due"].date_order is None


def test_it_never_overwrites(here):
    (here / "app.py").write_text("mine")
    (here / ".gitignore").write_text("mine")
    assert "already has app.py" in init(exit_code=2)
    assert sorted(path.name for path in here.iterdir()) == [".gitignore", "app.py"]
    (here / "app.py").unlink()
    assert "left as it is" in init()
    assert (here / ".gitignore").read_text() == "mine"


def test_without_a_sample_it_writes_a_project_in_the_folder_that_is_named(here):
    assert "cd 'new one'" in init("--directory", "new one")
    project = here / "new one"
    assert list(read_config(project / "snowdock.yaml").feeds) == ["prices"]
    schema = (project / "snowdock.yaml").read_text().splitlines()[0].rpartition("$schema=")[2]
    assert (project / schema).read_text() == init("--json-schema")
    pinned = json.loads((ROOT / "package.json").read_text())["devDependencies"]["aws-cdk"]
    assert json.loads((project / "package.json").read_text())["devDependencies"] == {"aws-cdk": f"^{pinned}"}


def test_a_folder_that_cannot_be_created_gives_an_error_message(here):
    (here / "file").write_text("")
    assert "cannot be written" in init("--directory", "file/project", exit_code=1)


def installed(folder, origin):
    about = folder / "snowdock-9.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: snowdock\nVersion: 9.0\n")
    (folder / "snowdock").mkdir()
    (folder / "snowdock/__init__.py").write_text("ours")
    if origin:
        (about / "direct_url.json").write_text(json.dumps(origin))
    names = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    (about / "RECORD").write_text("".join(f"{name},sha256=x,4\n" for name in names))
    return Distribution.at(about)


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("https://token@example.com/snowdock.git", "https://example.com/snowdock.git"),
        ("ssh://git@example.com/snowdock.git", "ssh://git@example.com/snowdock.git"),
    ],
)
def test_a_git_install_is_pinned_to_its_commit_without_its_token(tmp_path, url, written):
    origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}}
    assert pip_requirement(installed(tmp_path, origin)) == (f"snowdock[local] @ git+{written}@abc123", {})


def test_an_editable_install_names_its_checkout(tmp_path):
    origin = {"url": "file:///src/snowdock", "dir_info": {"editable": True}}
    assert pip_requirement(installed(tmp_path, origin)) == ("snowdock[local] @ file:///src/snowdock", {})


@pytest.mark.parametrize(
    "origin",
    [
        None,
        {"url": "file:///gone.whl", "archive_info": {}},
        {"dir_info": {}},
        {"url": "file:///src/snowdock", "vcs_info": {"vcs": "git", "commit_id": "abc123"}},
    ],
)
def test_any_other_install_is_kept_in_the_project_as_a_wheel(tmp_path, origin):
    line, files = pip_requirement(installed(tmp_path, origin))
    assert line == "./vendor/snowdock-9.0-py3-none-any.whl[local]"
    (tmp_path / "kept.whl").write_bytes(files["vendor/snowdock-9.0-py3-none-any.whl"])
    with zipfile.ZipFile(tmp_path / "kept.whl") as wheel:
        assert wheel.read("snowdock/__init__.py") == b"ours"
        assert not any("direct_url" in name for name in wheel.namelist())
