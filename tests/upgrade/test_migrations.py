"""Every record that commit 870ec55 stored opens whole, under the key that it has."""

import json
import zlib
from contextlib import suppress

import pytest
from pydantic import ValidationError
from tests.upgrade.restore import ledger_items
from tests.world.records import record_kinds

from snowdock.ledger.deliveries import Delivery
from snowdock.ledger.files import Arrival
from snowdock.ledger.format_marker import FormatMarker
from snowdock.ledger.migrations import migrate

ITEMS = list(ledger_items())


def migrated(item):
    body = json.loads(zlib.decompress(item.body))
    return migrate(item.address, body["format"], body["record"])


def opened(item):
    """As each kind of record that has exactly the migrated fields, and that belongs at the item's key."""
    records, fields = [], migrated(item)
    for kind in record_kinds():
        with suppress(ValidationError):
            record = kind.model_validate(fields)
            if record.address() == item.address and record.model_dump(mode="json") == fields:
                records.append(record)
    return records


def test_the_migration_gives_every_field_so_that_none_depends_on_todays_defaults():
    """If this fails after a change to a record, see "Changing what is stored" in docs/development.md."""
    assert [item.address for item in ITEMS if len(opened(item)) != 1] == []


def test_each_record_keeps_its_place_in_the_history_and_its_expiry():
    for item in ITEMS:
        [record] = opened(item)
        assert (record.history_address(), record.expires()) == (item.history, item.expires)


def test_the_fixture_has_every_kind_of_record_that_the_release_knew():
    assert {type(record) for item in ITEMS for record in opened(item)} == set(record_kinds()) - {FormatMarker}


@pytest.mark.parametrize(
    ("key", "states_and_reasons"),
    [
        ("unread/killed.csv", [("unread", None)]),
        ("staged/a.csv", [("staged", None)]),
        ("orders/a.csv", [("closed", None), ("blocked", "mode_needed")]),
        ("discarding/2031-01-07/a.csv", [("decided", "delivery_discarded")]),
        ("archiving/a.csv", [("audited", None)]),
        ("discarded/2031-01-07/a.csv", [("closed", "delivery_discarded")]),
        ("abandoned/a_monday.csv", [("closed", "delivery_abandoned")]),
        ("withdrawn/2031-01-07/a.csv", [("closed", "deleted_before_release")]),
        ("withdrawn/2031-01-07/b.csv", [("closed", "replaced_before_release"), ("closed", None)]),
        ("overwritten/a.csv", [("closed", None), ("closed", "upload_gone")]),
    ],
)
def test_states_and_reason_codes_follow_from_what_was_stored(key, states_and_reasons):
    arrivals = [r for item in ITEMS if key in str(migrated(item)) for r in opened(item) if type(r) is Arrival]
    found = [(a.state, a.outcome or a.blocked_by) for a in sorted(arrivals, key=lambda a: a.number) if a.key == key]
    assert [(state, outcome.reason if outcome else None) for state, outcome in found] == states_and_reasons


def test_a_notice_of_a_changed_column_is_still_known_as_one():
    [item] = [item for item in ITEMS if migrated(item).get("key") == "customers/2031-01-07.csv"]
    assert opened(item)[0].outcome.column_changes == ('Column "town" was added to LND.CUSTOMERS.',)


def test_a_deliverys_state_and_what_a_person_asked_of_it_follow_from_what_was_stored():
    deliveries = {r.feed: (r.state, r.override) for item in ITEMS for r in opened(item) if type(r) is Delivery}
    assert [deliveries[feed] for feed in ("held", "released", "discarding", "discarded")] == [
        ("collecting", None),
        ("released", None),
        ("released", "discard"),
        ("closed", None),
    ]
