"""Decides whether values are numbers, and with which decimal mark."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from snowdock.columns import Kind
from snowdock.reading.types import lists
from snowdock.reading.types.cast_plan import (
    CELL,
    DIGITS_TO_SHAPE,
    TEXT,
    CastPlan,
    ColumnHints,
    cell_matches,
    open_notice,
    provisional_text,
    sql_type,
)
from snowdock.reading.types.notation import either_setting
from snowdock.reading.types.number_casts import plan_cast
from snowdock.reading.types.number_syntax import AMBIGUOUS, PLAIN, Number, is_number, parse_number
from snowdock.reading.types.text_state import separator_notes

_AMBIGUOUS_POINT = "1.250"
_WHOLE_AS_FLOAT = rf"(?:{PLAIN})[.,]0{{1,2}}"
_ANY_NUMBER = r"[-−+(]?[.,]?\d(?:[.,'’ \x{a0}\x{202f}\x{2009}]?\d)*(?:[eE][-+]?\d+)?[-)]?"


def plan_numbers(values: Sequence[str], hints: ColumnHints) -> CastPlan | None:
    """Returns None if the column has no known type and some value is not a number."""
    known = hints.type
    if known is None and not is_number(values[0], hints):
        return None
    # Values that differ only in their non-zero digits have the same notation, so keep one of each shape.
    shapes = {value: value if "e" in value.lower() else value.translate(DIGITS_TO_SHAPE) for value in values}
    counts, examples = Counter(shapes.values()), {shapes[value]: value for value in values[::-1]}
    marks = "." if hints.native_numbers else hints.decimal_mark.setting or ".,"
    parsed = {m: {v: number for v in examples.values() if (number := parse_number(v, m, hints))} for m in marks}
    if known is None and all(len(numbers) < len(examples) for numbers in parsed.values()):
        return None
    if text := _plan_as_written(list(examples.values()), hints):
        return text

    if len(marks) == 1:
        plan = _plan(list(parsed[marks].values()), marks, hints)
        if hints.native_numbers or not any(re.search("[.,]", value) for value in parsed[marks]):
            return plan
        return replace(plan, notation=hints.decimal_mark.notation(marks, "option", hints.separators))
    doubtful = [value for value in parsed["."] if value in parsed[","] and re.search("[.,]", value)]
    shown = {m: [value for value in parsed[m] if value not in parsed[other]] for m, other in (".,", ",.")}
    evidence: str | None = ""
    if shown[","] and not shown["."] and not hints.decimal_mark.vouches_for(",", hints.separators):
        if _may_be_mistyped([v for v in values if v not in hints.stand_ins and "," in v], hints):
            numbers = list(parsed[","].values())
            pattern = "|".join([AMBIGUOUS, *sorted({_shape_pattern(parsed[","][value]) for value in shown[","]})])
            return _plan_open(doubtful, [n for n in numbers if not (n.fraction or n.group)], pattern, hints)
        evidence = lists.decimal_evidence([v for v in values if examples[shapes[v]] in parsed[","]], hints)
        if evidence is None and hints.decimal_mark.value != ".":
            doubtful, shown[","] = doubtful + shown[","], []

    def count(texts: list[str]) -> int:
        return sum(counts[shapes[text]] for text in texts)

    mark, basis = hints.decimal_mark.choose({m: count(shown[m]) for m in marks}, count(doubtful))
    if evidence is None and basis == "shown":
        basis = "taken"  # these contradict the table's decimal point, but do not prove a comma
    if not (mark and (shown[mark] or hints.decimal_mark.vouches_for(mark, hints.separators))):
        if not doubtful:
            return _plan(list(parsed[mark or "."].values()), mark or ".", hints)
        if "," in "".join(doubtful) or not may_take_point(hints) or _may_be_thousands(list(parsed["."]), hints):
            others = [number for value, number in parsed["."].items() if value not in doubtful]
            narrower = lists.still_in_doubt(values, hints) if evidence is None else None
            single = lists.single_items(values, hints) if evidence is None else []
            return _plan_open(doubtful, others, narrower, hints, single)
        mark, basis = ".", "taken"
    if known is None and len(parsed[mark]) < len(examples):
        return None
    conditions = [cell_matches(evidence)] if evidence and mark == "," else []
    if len(hints.separators) > 1 and "," in "".join(examples):
        # An archive's members with different separators may have different marks.
        conditions.append(f"NOT {cell_matches(AMBIGUOUS)}")
    plan = _plan(list(parsed[mark].values()), mark, hints, conditions)
    if plan.type.kind is Kind.TEXT or not (shown[mark] or doubtful):
        return plan
    return replace(plan, notation=hints.decimal_mark.notation(mark, basis, hints.separators if shown[mark] else ()))


def may_take_point(hints: ColumnHints) -> bool:
    """With no other evidence, `1.250` is 1.25, unless anything has suggested decimal commas."""
    table = hints.decimal_mark
    has_doubts = table.value == "," or table.separators == "" or _AMBIGUOUS_POINT in hints.stand_ins
    return not (has_doubts or hints.point_is_ambiguous)


def _may_be_thousands(values: list[str], hints: ColumnHints) -> bool:
    """`1.250` beside `980` is how thousands are written. Decimals would be 1.25 and 980, or 1.250 and 980.000."""
    wholes = [value.lstrip("-") for value in values if "." not in value]
    mixed = wholes and max(map(len, wholes)) <= 3 and any("." in value and value.endswith("0") for value in values)
    return bool(mixed) and "," not in hints.separators and not (hints.decimal_mark.value or hints.type_is_fixed)


def _may_be_mistyped(with_commas: list[str], hints: ColumnHints) -> bool:
    """In a comma-separated file, `2,05` among `3,100` and `12,000` may be a slip, and not show a decimal comma."""
    if "," not in hints.separators or hints.comma_is_decimal or hints.decimal_mark.value == ".":
        return False
    thousands = [value for value in with_commas if re.fullmatch(AMBIGUOUS, value)]
    odd = [value for value in with_commas if not re.fullmatch(AMBIGUOUS, value)]
    if len(odd) >= len(thousands) or any(re.search(r"\.|,\d{3}\b", value) for value in odd):
        return False
    # Decimals whose places vary have no last zero.
    return len(odd) == 1 or any(value.endswith("0") for value in thousands)


def _plan_open(
    doubtful: list[str],
    whole_numbers: list[Number],
    pattern: str | None,
    hints: ColumnHints,
    single_items: Sequence[str] = (),
) -> CastPlan:
    """For values whose mark nothing settles. One that shows something new fails, so that the plan is chosen again."""
    patterns = dict(map(_stand_in, doubtful))
    pattern = pattern or "|".join(sorted(patterns.values()))
    if hints.type:
        plan = _plan(whole_numbers, ".", hints)
        placeholder = f"0::{sql_type(plan.type)}" if hints.decimal_mark.load_decides else "NULL"
        cast_sql = f"CASE WHEN {cell_matches(pattern)} THEN {placeholder} ELSE {plan.cast_sql} END"
        return replace(plan, cast_sql=cast_sql, round_trips=False, notation=hints.decimal_mark.notation("", "needed"))
    why = "its marks could be decimal or thousands marks"
    if not all(re.fullmatch(AMBIGUOUS, value) for value in doubtful):
        why = "its commas could be decimal marks or separate the items of a list"
    others = sorted({_shape_pattern(number) for number in whole_numbers if not re.fullmatch(PLAIN, number.text)})
    notice = open_notice(why, "numbers", either_setting("decimal_mark"))
    stand_ins = [*patterns, *single_items, *separator_notes(hints.separators)]
    plan = provisional_text("|".join([pattern, PLAIN, *others]), why, doubtful[0], notice, stand_ins)
    return replace(plan, notation=hints.decimal_mark.notation("", "open"))


def _stand_in(doubtful: str) -> tuple[str, str]:
    if not re.fullmatch(AMBIGUOUS, doubtful):
        return lists.stand_in(doubtful)
    mark = "," if "," in doubtful else "."
    return _AMBIGUOUS_POINT.replace(".", mark), AMBIGUOUS.replace("[.,]", f"[{mark}]")


def _plan_as_written(values: list[str], hints: ColumnHints) -> CastPlan | None:
    """Text, where a number would lose what tells codes or merge keys apart.

    A column of whole numbers becomes text only if its stored values can be written as they were sent.
    """
    known = hints.type
    if known and not _holds_plain_digits(hints):
        return None
    if hints.is_key and (known is None or hints.digits == "plain"):
        if known and any(re.fullmatch(_WHOLE_AS_FLOAT, value) for value in values):
            return None  # 2.0 may mean the stored key 2, and as text it would be another row
        pattern, why = _ANY_NUMBER, "it is a merge key, and keys such as 1.1 and 1.10 must stay apart"
        as_declared = replace(hints, declared=True)
        examples = [value for value in values if not re.fullmatch(PLAIN, value) and is_number(value, as_declared)]
    else:
        pattern, why = "-?[0-9]+", "codes with leading zeros have appeared"
        examples = [value for value in values if re.fullmatch(r"0\d+", value, re.ASCII)]
    check = f"CASE WHEN {cell_matches(pattern)} THEN {CELL} END" if known else None
    return CastPlan(TEXT, check, why=why, example=examples[0]) if examples else None


def _holds_plain_digits(hints: ColumnHints) -> bool:
    """Whether the table's column was inferred, and has had only whole numbers with no marks, as far as is known."""
    known = hints.type
    is_whole = known is not None and known.kind is Kind.NUMBER and not known.scale
    return is_whole and not hints.type_is_fixed and hints.digits != "other"


def _plan(numbers: list[Number], mark: str, hints: ColumnHints, conditions: Sequence[str] = ()) -> CastPlan:
    known = hints.type
    codes = None if any(number.fraction for number in numbers) else _plan_for_codes(numbers)
    if codes and known is None:
        return codes
    if hints.is_key and not hints.type_is_fixed:
        # Only one way of writing each number fits, so that two keys never become one.
        has_fractions = known and (known.scale or known.kind is Kind.FLOAT)
        pattern = rf"{PLAIN}|-?(?:0|[1-9]\d*)[{mark}]\d*[1-9]" if has_fractions else PLAIN
        pattern += rf"|(?:{PLAIN})\.0" if hints.native_numbers else ""
        numbers = [number for number in numbers if re.fullmatch(pattern, number.text)]
        conditions = [*conditions, cell_matches(pattern)]
    elif codes and _holds_plain_digits(hints):
        numbers = [number for number in numbers if re.fullmatch(PLAIN, number.text)]
    return plan_cast(numbers, mark, hints, " AND ".join(conditions))


def _plan_for_codes(numbers: list[Number]) -> CastPlan | None:
    """Text, for values such as `(555)`, `12-`, `555 123 456` and `10.100.200.100`.

    In a column with no fractions they may be codes, phone numbers or IP addresses.
    """
    for number in numbers:
        address = number.group == "." and all(other.text.count(".") == 3 for other in numbers)
        phone = number.group == " " and len({len(other.text) for other in numbers}) == 1 and len(number.whole) > 5
        signed = number.sign in ("()", " -") and not any(other.group for other in numbers)
        if address or phone or signed:
            pattern = "|".join(sorted(set(map(_shape_pattern, numbers))))
            return provisional_text(
                pattern, "its values may be codes", number.text, stand_ins=["(5)"] if signed else []
            )
    return None


def _shape_pattern(number: Number) -> str:
    return re.sub(r"\d", r"\\d", re.escape(number.text)).replace("\\ ", " ")
