"""The one place that decides what happens to a row that may not be data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum

from snowdock.columns import LearnedHints
from snowdock.reading import hint_keys
from snowdock.reading.advice import DoubtfulLayout
from snowdock.reading.alternatives import Alternatives
from snowdock.reading.context import ReadContext
from snowdock.reading.layout.rows import TextRow
from snowdock.reading.options import option

Fact = IntEnum("Fact", ["NONE", "WEAK", "STRONG"], start=0)
"""How much a fact speaks against a row being data. Chance may explain a weak one."""
Verdict = Enum("Verdict", ["KEEP", "SKIP", "REFUSE"])


def fact(*, strong: object = False, weak: object = False) -> Fact:
    return Fact.STRONG if strong else Fact.WEAK if weak else Fact.NONE


@dataclass(frozen=True)
class Evidence:
    row: TextRow
    kind: str  # what the row is if it is not data; stored in the audit row
    facts: Sequence[Fact]  # independent of each other
    cause: str = ""  # this and the next two explain a refusal
    alternatives: Alternatives = field(default_factory=dict)
    fix: str = ""
    could_be_data: bool = True
    skippable: bool = True  # False if skipping could hide a fault, as when a trailer counts more rows than there are
    hints: LearnedHints = field(default_factory=dict)  # this and the next apply if the row is skipped
    notice: str = ""


def verdict(evidence: Evidence) -> Verdict:
    weight, has_strong_fact = sum(evidence.facts), Fact.STRONG in evidence.facts
    if evidence.could_be_data:
        proven, doubtful = has_strong_fact and weight > Fact.STRONG, has_strong_fact or weight >= 3 * Fact.WEAK
    else:
        proven, doubtful = weight > Fact.WEAK, weight > Fact.NONE
    return Verdict.SKIP if proven and evidence.skippable else Verdict.REFUSE if doubtful else Verdict.KEEP


@dataclass
class Policy:
    context: ReadContext
    line_of: Callable[[TextRow], int]
    skipped: list[Evidence] = field(default_factory=list)

    def apply(self, evidence: Evidence) -> bool:
        """Carries out the verdict. Returns True if the row is skipped, and raises DoubtfulLayout for a refusal."""
        found, context, row, kind = verdict(evidence), self.context, evidence.row, evidence.kind
        if found is Verdict.REFUSE and kind == "totals" and context.options.totals == "skip":
            found = Verdict.SKIP
        if found is Verdict.REFUSE:
            raise DoubtfulLayout(evidence.cause, evidence.alternatives, fix=evidence.fix, line=self.line_of(row))
        if found is Verdict.KEEP and kind == "totals" and sum(evidence.facts) > Fact.WEAK:
            context.notices.append(f"Line {self.line_of(row)} resembles a total, perhaps by chance. It was loaded.")
        if found is Verdict.SKIP and kind != "header":
            self.skipped.append(evidence)
            context.learned_hints |= evidence.hints
            context.notices += filter(None, [evidence.notice])
            if evidence.could_be_data and hint_keys.skipped_row(kind) not in context.table_schema.learned_hints:
                context.learned_hints[hint_keys.skipped_row(kind)] = "yes"
                undo = option("skip_rows" if kind == "title" else "skip_footer", 0)
                context.notices.append(f"A {kind} row went to the rejects table. If it is data, set {undo}.")
        return found is Verdict.SKIP
