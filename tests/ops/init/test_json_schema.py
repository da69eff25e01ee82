"""The schema must accept whatever the model does, as an editor's YAML parser sees it, and catch a misspelt key."""

import copy
import json
import re
import textwrap
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from tests.world.world import BASE

from snowdock.config.file import PlainLoader, parse_config
from snowdock.config.json_schema import json_schema

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads(json_schema())
VALIDATOR = Draft202012Validator(SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER)
SHORTHANDS = """
slack: {channel: 1234, successes: true}
vpc: {subnets: [subnet-0a], security_groups: [sg-0b]}
tuning: {timeout: 90s, lookback_every: 1h 30m}
feeds:
  a: {path: a/*.csv, then: one, mode: merge, key: id, encoding: cp1252, null_values: [-1, NA], sheet: 2031}
  b: {path: 'b/{table}.csv', tables: orders, mode: merge, key: [a, b], encoding: [utf-8, cp1252], then: [one]}
  c: {path: c/*, expect: {by: 6:00, days: Monday}, load_every: 15m, columns: {zip: text}}
  d: {path: d/*, wait_for: {files: a.csv, by: "06:00:30", days: [MON, friday]}}
  e: {path: e/*, wait_for: {files: [a.csv, {name: b*.csv, count: 2, quiet: 5m}]}}
  f: {path: f/*, wait_for: {files: {name: a.csv}}, slack: {successes: false}}
jobs:
  one: {steps: {sql: SELECT 1}, schedule: 0 6 * * *, after: a, variables: {n: 1, f: 1.5, b: true, needed: null}}
  two:
    schedule: {cron: 0 6 * * *, timezone: Europe/London}
    steps:
      - {sql: s3://scripts/a.sql, name: first, timeout: 5m}
      - dbt: {account: 12, job: 34, commands: dbt build, vars: {a: [1, {b: null}]}}
      - matillion: {group: G, project: P, job: J, environment: E, grids: {g: [x, [y, 2]], h: "${files}"}}
      - airflow: daily
      - lambda: tidy
      - http: https://example.com/hook
      - http: {url: https://example.com/hook, method: put, body: {a: 1}}
      - slack: Done
      - write_marker: done/ok.txt
      - copy_table: {database: erp, table: orders, mode: merge, key: id}
      - procedure: {database: erp, call: tidy, arguments: [1, a, null]}
      - {for_each: files, steps: {slack: "${file}"}}
      - {for_each: [a, 2, {item: c}], steps: [{slack: "${item}"}]}
      - {for_each: {items: [a, 2, true, {item: c}], concurrency: 2}, steps: [{slack: "${item}"}]}
"""


class EditorLoader(PlainLoader):
    """YAML 1.2, in which 1.5 is a number."""


EditorLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[0-9]+\.[0-9]+$"), None)


def examples():
    """Each snowdock.yaml, and each block of YAML in the docs that starts from the top level."""
    yield pytest.param(SHORTHANDS, id="shorthands")
    for path in (ROOT / "snowdock.yaml", *sorted(ROOT.glob("examples/**/*.yaml"))):
        yield pytest.param(path.read_text(), id=str(path.relative_to(ROOT)))
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
        for number, block in enumerate(map(textwrap.dedent, re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S))):
            if re.search(r"^(feeds|jobs|environment):", block, re.MULTILINE):
                yield pytest.param(block, id=f"{page.name}-{number}")


def sections(node, path=()):
    """The path of each mapping whose keys are snowdock's, and not the user's."""
    if isinstance(node, dict) and path[-1:] not in [("feeds",), ("jobs",)]:
        yield path
    for key, inner in node.items() if isinstance(node, dict) else enumerate(node if isinstance(node, list) else ()):
        if key not in ("variables", "vars", "grids", "body", "columns", "for_each"):
            yield from sections(inner, (*path, key))


def test_it_is_a_valid_schema_with_descriptions():
    Draft202012Validator.check_schema(SCHEMA)
    assert "{date}" in SCHEMA["$defs"]["Feed"]["properties"]["path"]["description"]


def test_the_shorthands_are_valid():
    assert len(parse_config(BASE | yaml.load(SHORTHANDS, PlainLoader)).jobs["two"].all_steps) == 14


@pytest.mark.parametrize("text", list(examples()))
def test_it_accepts(text):
    VALIDATOR.validate(BASE | yaml.load(text, EditorLoader))


def test_it_rejects_an_unknown_key_in_any_section():
    valid = BASE | yaml.load(SHORTHANDS, EditorLoader)
    paths = list(sections(valid))
    assert len(paths) > 30
    for path in paths:
        section = invalid = copy.deepcopy(valid)
        for key in path:
            section = section[key]
        section["misspelt"] = 1
        assert not VALIDATOR.is_valid(invalid), path


@pytest.mark.parametrize("feed", [{}, {"path": "a/*", "mode": "upsert"}, {"path": "a/*", "archive": "often"}])
def test_it_rejects_a_missing_or_wrong_value(feed):
    assert not VALIDATOR.is_valid(BASE | {"feeds": {"a": feed}})
