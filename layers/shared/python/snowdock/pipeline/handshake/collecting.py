"""Decides what a delivery that is still collecting does next: wait, ask, report its deadline, or load."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta
from enum import Enum

from snowdock.config.waiting import DEFAULT_GRACE, DEFAULT_WITHIN, WaitFor
from snowdock.ledger.deliveries import Delivery, Override
from snowdock.ledger.files import Arrival
from snowdock.ledger.leases import FeedLease
from snowdock.loading.model import Outcome
from snowdock.loading.order import bounded, passed_over
from snowdock.pipeline.deadlines import due_at, due_day_of, record_day_arrived
from snowdock.pipeline.handshake.additions import plan_additions
from snowdock.pipeline.handshake.bucket_state import is_listed, list_bucket
from snowdock.pipeline.handshake.completeness import Missing, missing_files, missing_marker
from snowdock.pipeline.handshake.contents import Contents, latest_by_key
from snowdock.pipeline.handshake.exports import plan_export
from snowdock.pipeline.handshake.grouping import OpenDeliveries, is_new_export
from snowdock.pipeline.handshake.loaded import loaded_files
from snowdock.pipeline.handshake.plan import DELETED, DISCARDED, Plan
from snowdock.pipeline.handshake.release import release_delivery
from snowdock.pipeline.handshake.reports import ask, report_empty_folder, report_overdue
from snowdock.pipeline.messages import enqueue_read
from snowdock.pipeline.registration import register_empty_folder, register_reload
from snowdock.runtime.services import Services

MAX_MISSING_SHOWN, MAX_KEYS_SHOWN = 20, 5
COPY = replace(DISCARDED, notices=("It is a copy of a file of the last delivery, and nothing else came with it.",))


class Next(Enum):
    WAIT = "wait"
    """For a file, a marker, a person, the loader, or the delivery's `wake_at`."""
    LOOK_AGAIN = "look again"
    """The feed's held files have changed."""
    CLOSE = "close"


class Collector:
    def __init__(
        self,
        services: Services,
        lease: FeedLease,
        deliveries: OpenDeliveries,
        delivery: Delivery,
        held: list[Arrival],
        later: list[Arrival],
    ) -> None:
        """`later` has the feed's undated files that wait for the next marker."""
        self.services, self.lease, self.deliveries = services, lease, deliveries
        self.delivery, self.later = delivery, later
        loaded, settle = loaded_files(services, lease, delivery, held), services.config.tuning.settle
        entries, overridden = deliveries.entries(delivery), delivery.override is not None
        is_first = any(str(arrival.table) not in lease.exports for arrival in held)
        self.contents = Contents(deliveries.feed, delivery, held, loaded, entries, settle, overridden, is_first)

    def advance(self) -> Next:
        contents, delivery = self.contents, self.delivery
        keys = latest_by_key(
            [arrival for arrival in contents.held if not contents.is_deleted(arrival)] or contents.held
        )
        delivery.files, delivery.held_keys = len(keys), tuple(keys)[-MAX_KEYS_SHOWN:]
        if delivery.override is Override.DISCARD:
            return self._leave_out({arrival.load_id: DISCARDED for arrival in contents.taken})
        if contents.cutoff and delivery.marker_is_new and not is_listed(contents) and not contents.overridden:
            if not any(arrival.is_stuck for arrival in contents.taken):
                self._meet_daily_deadline()  # `grace` does not make it late
            return self._wait_until(contents.cutoff) or self._list()
        if delivery.round > 1 and not (contents.held or contents.trigger or self._manifest_has_changed()):
            return Next.CLOSE

        plan = _plan(contents)
        no_marker = missing_marker(
            contents, self.later, is_rerun=any(doubt.earlier[0].closed_at for doubt in plan.doubts)
        )
        missing = no_marker if no_marker.things else missing_files(contents, plan.files)
        # A refused file may be just what the question would leave out.
        question = (
            None if no_marker.things or (missing.things and (contents.expected or contents.manifest)) else plan.question
        )
        if missing.things and not question:
            return self._watch_deadline(missing)
        delivery.missing, delivery.due_at = (), None
        self._meet_daily_deadline()
        if waiting := self._wait_for_quiet(plan) or self._wait_for_reading():
            return waiting
        if not (is_listed(contents) or self._has_only_late_files()):
            return self._list()
        if question:
            if outdated := self._outdated():
                return self._leave_out(outdated)
            ask(self.services, contents, question)
            delivery.countdown = 0 if contents.feed.marker and not delivery.scoped else 1
            return Next.WAIT
        return self._load(plan)

    def _load(self, plan: Plan) -> Next:
        contents, delivery = self.contents, self.delivery
        delivery.question = None
        # They take the time of what changed, or the table would pass them over as older than what it holds.
        times = [file.sent_at for file in contents.taken] + ([delivery.marker.at] if delivery.marker else [])
        opened = [
            register_reload(self.services, file, max([file.sent_at, *times]), delivery=delivery.id, **purpose)
            for files, purpose in ((plan.to_reload, {"is_sibling": True}), (plan.to_withdraw, {"withdraws": True}))
            for file in files
        ]
        opened += self._empty_the_table(plan)
        if opened:
            enqueue_read(self.services, opened)
            return Next.LOOK_AGAIN
        if contents.replaces:  # a person who has accepted an export's date is not asked again for each change to it
            accepted_days = {file.day for file in (*contents.loaded, *contents.held) if file.accepted}
            for arrival in contents.taken:
                arrival.accepted = arrival.day in accepted_days
        delivery.was_complete = delivery.was_complete or not contents.overridden
        return self._leave_out(plan.left_out)

    def _leave_out(self, outcomes: dict[str, Outcome]) -> Next:
        """Releases the taken files. Those that have an outcome here only get their audit row."""
        if not self.contents.taken:
            return Next.CLOSE
        self.delivery.question = None
        release_delivery(self.services, self.delivery, self.contents.held, self.contents.taken, outcomes)
        return Next.LOOK_AGAIN if len(self.contents.taken) < len(self.contents.held) else Next.WAIT

    def _empty_the_table(self, plan: Plan) -> list[Arrival]:
        """If a trigger describes an empty folder, gives an arrival with no rows, or tells Slack what would allow it."""
        contents, delivery, last = self.contents, self.delivery, self.deliveries.last_closed
        table, marker = self.services.config.table_of(delivery.feed), delivery.marker
        if not (contents.replaces and contents.describes_folder and delivery.marker_is_new and table and marker):
            return []
        if delivery.files_in_bucket or contents.held or (plan.files and not contents.undated):
            return []
        if contents.feed.archive and last and last.marker and marker.at - last.marker.at <= contents.settle:
            return []  # the trigger was only repeated, and the archive has emptied the folder meanwhile
        if contents.feed.allow_empty:
            return [register_empty_folder(self.services, marker, table, delivery.id)]
        report_empty_folder(self.services, delivery, marker.key)
        return []

    def _has_only_late_files(self) -> bool:
        """They load as they come. One that is older than the trigger may be a deleted file whose event was slow."""
        contents = self.contents
        if self.delivery.round == 1 or contents.replaces or contents.loaded or self.delivery.marker_is_new:
            return False
        return not (contents.cutoff and any(upload.sent_at <= contents.cutoff for upload in contents.uploads))

    def _manifest_has_changed(self) -> bool:
        contents = self.contents
        is_new = contents.follows_manifest and self.delivery.marker_is_new
        return is_new and any((file.key in contents.entries) != bool(file.sha256) for file in contents.loaded)

    def _list(self) -> Next:
        """The inspector may record a file during the listing, which then looks known. So the ledger is read again."""
        list_bucket(self.services, self.contents)
        return Next.LOOK_AGAIN

    def _wait_until(self, moment: datetime) -> Next | None:
        if moment <= self.services.now():
            return None
        self.delivery.wake_at = moment
        return Next.WAIT

    def _wait_for_quiet(self, plan: Plan) -> Next | None:
        """Where no marker says that the sender has finished, a pause has to."""
        contents, delivery = self.contents, self.delivery
        if contents.overridden or not contents.uploads:
            return None
        periods: list[tuple[timedelta, list[Arrival]]] = [
            (wanted.quiet, [upload for upload in contents.uploads if wanted.matches(upload.key)])
            for wanted in contents.expected
            if wanted.quiet
        ]
        counted = tuple(wanted.name for wanted in contents.expected if wanted.quiet)
        marked_at = contents.cutoff or (delivery.marker.at if delivery.marker else None)
        if not (marked_at and contents.uploads[-1].sent_at <= marked_at) and not delivery.answers:
            no_handshake = not contents.feed.wait_for
            may_grow = no_handshake and (contents.feed.extra_files or any(file.is_bad for file in plan.files))
            may_be_rewritten = plan.to_reload or (contents.replaces and contents.cutoff and len(plan.files) > 1)
            if (may_be_rewritten or may_grow) and not plan.question:
                periods, counted = [*periods, (contents.settle, contents.uploads)], ()
            elif no_handshake or plan.question:
                periods, counted = [*periods, (DEFAULT_GRACE, contents.uploads)], ()
        ends = [max(upload.arrived_at for upload in uploads) + period for period, uploads in periods if uploads]
        if waiting := ends and self._wait_until(max(ends)):
            delivery.quiet, delivery.counted = min(period for period, _ in periods), counted
        return waiting or None

    def _wait_for_reading(self) -> Next | None:
        self.delivery.countdown = len({a.key for a in self.contents.taken if a.is_unread and not a.unreadable})
        return Next.WAIT if self.delivery.countdown else None

    def _meet_daily_deadline(self) -> None:
        contents, delivery = self.contents, self.delivery
        delivery.day = max((file.day for file in contents.taken if file.day), default=delivery.day)
        if not (contents.feed.wait_for and contents.taken and is_new_export(contents.feed, delivery)):
            return
        if day := due_day_of(self.services, delivery.feed, delivery.day, self.services.now()):
            if day.missed and not day.arrived_at:
                delivery.missed = True
            record_day_arrived(self.services, day)

    def _watch_deadline(self, missing: Missing) -> Next:
        contents, delivery, wait_for = self.contents, self.delivery, self.contents.feed.wait_for
        more = len(missing.things) - MAX_MISSING_SHOWN
        delivery.missing = (*missing.things[:MAX_MISSING_SHOWN], *([f"and {more:,} more"] if more > 0 else []))
        delivery.countdown, delivery.counted = missing.files, missing.entries[:MAX_MISSING_SHOWN]
        if len(missing.entries) > MAX_MISSING_SHOWN:
            delivery.countdown, delivery.counted = max(missing.files, len(missing.entries) // 4), ()
        delivery.day = max((file.day for file in contents.held if file.day), default=delivery.day)
        # It is reported once. But later files may be of another export, unless they are the rest of a dated one.
        reported_at = delivery.reported_at
        later = [
            a.arrived_at for a in contents.held if reported_at and a.arrived_at > reported_at and not a.was_left_out
        ]
        is_rest_of_a_date = delivery.scoped and delivery.round == 1
        if wait_for is None or (delivery.missed and delivery.reported_at and (is_rest_of_a_date or not later)):
            outdated = {} if wait_for and is_rest_of_a_date else self._outdated()
            return self._leave_out(outdated) if outdated else Next.WAIT
        since = max([delivery.opened_at, *later, *(arrival.arrived_at for arrival in self.later)])
        delivery.due_at = due_at(contents.feed, wait_for, delivery.day, since)
        # Once its trigger has come, the day's deadline has been met, and the next could be a day away.
        if contents.cutoff and (contents.has_own_scope or delivery.round == 1):
            delivery.due_at = min(delivery.due_at, since + (wait_for.within or DEFAULT_WITHIN))
        if waiting := self._wait_until(delivery.due_at):
            return waiting
        if not is_listed(contents):
            return self._list()
        if self._drop_first_tries(wait_for):
            return Next.LOOK_AGAIN
        if ended := self._nothing_to_report(wait_for):
            return ended
        as_it_stands = _plan(replace(contents, overridden=True))
        report_overdue(self.services, contents, delivery.due_at, as_it_stands.question or as_it_stands.offer)
        return Next.WAIT

    def _drop_first_tries(self, wait_for: WaitFor) -> bool:
        """A file that is gone by its first deadline, with no marker, was never meant. Gives True if there were any."""
        contents, now = self.contents, self.services.now()
        deleted = [arrival for arrival in contents.held if contents.is_deleted(arrival)]
        if self.delivery.marker or not (wait_for.manifest or len(deleted) < len(contents.held)):
            return False
        overdue_since = now - contents.settle
        dropped = [
            a
            for a in deleted
            if not a.outcome and due_at(contents.feed, wait_for, a.day, a.arrived_at) >= overdue_since
        ]
        for arrival in dropped:
            arrival.mark_decided(DELETED)
        self.services.ledger.save_each(dropped)
        return bool(dropped)

    def _nothing_to_report(self, wait_for: WaitFor) -> Next | None:
        """Ends an overdue delivery that has nothing to give."""
        contents, delivery, last = self.contents, self.delivery, self.deliveries.last_closed
        if delivery.round > 1 and (outdated := self._outdated()):
            return self._leave_out(outdated)
        if delivery.scoped:
            return None
        if not delivery.marker and all(arrival.outcome and contents.is_deleted(arrival) for arrival in contents.held):
            return self._discard({})
        # If a resent part of the last delivery stayed open, half of the next one would complete it, and so on for ever.
        if last and contents.entries in ({}, self.deliveries.entries(last)):
            members = last.closed_members(self.services.ledger)
            sent_before = {(member.key, member.sha256) for member in members}
            repeats = {a.load_id: DISCARDED for a in contents.held if (a.key, a.sha256) in sent_before}
            known = {m.sha256 for m in members if wait_for.files and contents.feed.duplicates != "load"}
            copies = {a.load_id: COPY for a in contents.held if a.sha256 in known}
            if members and len(copies | repeats) == len(contents.held):
                # In other modes the load skips a copy itself, and remembers which file it is a copy of.
                return self._discard(copies | repeats if contents.feed.mode in ("replace", "merge") else repeats)
        return None

    def _discard(self, outcomes: dict[str, Outcome]) -> Next:
        """Ends the delivery with all that it holds. It starts no job, and does not count as the feed's last."""
        self.delivery.override, self.contents = Override.DISCARD, replace(self.contents, overridden=True)
        return self._leave_out(outcomes)

    def _outdated(self) -> dict[str, Outcome]:
        """If each of its tables has since been given a newer export, the outcomes of its files. Otherwise empty."""
        days_ahead, outcomes = self.contents.feed.days_ahead, {}
        for arrival in self.contents.taken:
            export = self.lease.exports.get(str(arrival.table))
            if not (self.contents.replaces and export and export.delivery != self.delivery.id) or arrival.chosen:
                return {}
            if bounded(export.order, days_ahead) < bounded(arrival.order, days_ahead):
                return {}
            outcomes[arrival.load_id] = passed_over(arrival.order, export.order)
        return outcomes


def _plan(contents: Contents) -> Plan:
    return plan_export(contents) if contents.replaces else plan_additions(contents)
