import pytest
import yaml

from snowdock.config.file import PlainLoader, path_for, read_config
from snowdock.config.model import Config
from snowdock.errors import UsageError

HEAD = "environment: dev\nsnowflake: {database: raw, schema: lnd, warehouse: load_xs}\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "snowdock.yaml").write_text(text, encoding=encoding)
        return read_config(tmp_path / "snowdock.yaml")

    return read


def test_a_configuration_survives_the_round_trip_through_json(read):
    config = read(
        HEAD
        + """
feeds:
  call-logs: {path: 'calls/{date}/*', wait_for: {trigger: triggers/go, by: 18:00, days: Friday, within: 1h30m}}
  erp: {path: 'erp/{table}.csv', mode: merge, key: [a, b], encoding: [utf-8, cp1252], archive: yes, load_every: 15m}
""",
        encoding="utf-8-sig",
    )
    assert Config.model_validate_json(config.to_json()) == config
    assert str(config.feeds["call-logs"].wait_for.by) == "18:00:00"
    assert str(config.table_of("call-logs")) == "LND.CALL_LOGS"
    assert config.watched_prefixes() == ["calls/", "erp/", "triggers/"]


def test_a_value_becomes_a_number_only_if_it_would_print_as_it_was_typed():
    values = yaml.load("[0.5, -12.25, 1.10, 007, 18:00, 0.00001]", PlainLoader)
    assert values == [0.5, -12.25, "1.10", "007", "18:00", "0.00001"]


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ("a: {path: a/*, mod: append}", r"feeds\.a\.mod: unknown key\. Did you mean mode\?"),
        ("a: {path: a/*, wait_for: {trigger: t, zzz: 1}}", r"feeds\.a\.wait_for\.zzz: .* The keys here: by, days"),
        ("a: {mode: append}", r"feeds\.a\.path: this key is required"),
        ("a: a/*.csv", r"feeds\.a: expected keys with values"),
        ("a: {path: a/*}, a: {path: b/*}", "a comes twice"),
        ("a: {path: a/*.csv}, b: {path: 'a/x_{date}.*'}", r"feeds\.b\.path: .* overlaps a/\*\.csv of the feed a"),
        ("a: {path: a/*, archive: true}, b: {path: a/*/*}", r"feeds\.b\.path: .* archives"),
        ("a: {path: a/*, table: t, mode: replace}, b: {path: b/*, table: t}", r"feeds\.a\.mode: replace would wipe"),
        ("a: {path: a/daily.csv}", r"feeds\.a\.mode: the path is one fixed name"),
        ("a: {path: a/}", r"feeds\.a\.path: .* as in a/\*\.csv"),
        ("a: {path: 's3://b/a/*'}", "relative to the bucket"),
        ("a: {path: 'a/{day}/*'}", r'"\{day\}" is not a placeholder'),
        ("a: {path: 'a/{date:%Y%m}/*'}", "needs all three"),
        ("a: {path: 'a/**.csv'}", "whole folders"),
        ("a: {path: snowdock/*}", "own output"),
        ("a: {path: a/*, table: 'x; drop'}", r"feeds\.a\.table: .* TABLE or SCHEMA\.TABLE"),
        ("a: {path: a/*, table: snowdock.audit}", "holds the audit"),
        ("a: {path: a/*, mode: merge}", r"feeds\.a\.key: "),
        ("a: {path: a/*, encoding: klingon}", r"feeds\.a\.encoding: "),
        ("a: {path: a/*, load_every: 7m}", "divide a day"),
        ("a: {path: a/*, then: go}", r"feeds\.a\.then: there is no job go"),
        ("a: {path: a/*, timezone: Mars/Olympus}", "not a time zone"),
        ("a: {path: a/*, wait_for: {within: 5m}}", "exactly one of trigger, files and manifest"),
        ("a: {path: a/*, wait_for: {trigger: t, within: 30}}", "Write it with a unit"),
        ("a: {path: a/*, expect: {by: 6am}}", "24-hour clock"),
    ],
)
def test_a_mistake_names_its_key_and_fix(read, feeds, message):
    with pytest.raises(UsageError, match=message):
        read(f"{HEAD}feeds: {{{feeds}}}")


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "expected keys"),
        ("a: [", "utf-8", "line 1"),
        ("a: 1\nb:\xa02", "utf-8", "line 2 has a no-break space"),
        (HEAD, "utf-16", "Save it as UTF-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_gives_the_reason(read, text, encoding, message):
    with pytest.raises(UsageError, match=message):
        read(text, encoding)


def test_an_environments_name_picks_its_file_and_never_another(tmp_path):
    (dev := tmp_path / "snowdock.yaml").write_text(HEAD)
    (prod := tmp_path / "live.yml").write_text(HEAD.replace("dev", "prod"))
    (tmp_path / "other.yaml").write_text("not: ours")
    assert [path_for(name, dev) for name in (None, "dev", "prod")] == [dev, dev, prod]
    with pytest.raises(UsageError, match=r"No file in .* with environment: test"):
        path_for("test", dev)
