"""Random tables as senders write them. Each knows what its lines are, so tests need not ask the reader's own rules."""

import csv
import io
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

NAMES = ["Ida Berg", "Omar", "Wen Li", "Eve", "Max", "Al Haddad", "Noor", "Jo", "Tariq", "Sunniva", "Kofi Mensah"]
TOWNS = ["Bergen", "Wuxi", "Pisa", "Le Havre", "Cork", "São Paulo", "St. Ives", "Graz", "Lund", "Split", "Tartu"]
NOTES = [
    "Left at the desk.",
    "call back, after five",
    "two\nlines",
    'said "no"',
    "ok",
    "Paid in full on the day it came.",
]

LABELS = {
    "id": lambda rng, n: str(n + 1),
    "position": lambda rng, n: str(n),
    "order_no": lambda rng, n: str(rng.randrange(10_000, 99_999)),
    "code": lambda rng, n: f"AB-{rng.randrange(100, 999)}",
    "guest": lambda rng, n: rng.choice(NAMES),
    "town": lambda rng, n: rng.choice(TOWNS),
    "depot": lambda rng, n: f"{rng.choice(TOWNS)} {'NESW'[n % 4]}{n}",
    "state": lambda rng, n: rng.choice(["OPEN", "SENT", "END", "LOST"]),
    "grade": lambda rng, n: rng.choice("ABDHTZ"),
    "day": lambda rng, n: str(date(2030, 1, 1) + timedelta(rng.randrange(900))),
    "year": lambda rng, n: str(rng.randrange(1990, 2030)),
    "email": lambda rng, n: f"u{rng.randrange(999)}@example.com",
    "paid": lambda rng, n: rng.choice(["true", "false"]),
    "note": lambda rng, n: rng.choice(NOTES),
}
AMOUNTS = {
    "nights": lambda rng, n: str(rng.randrange(10)),
    "units": lambda rng, n: str(rng.randrange(1, 999)),
    "people": lambda rng, n: str(int(rng.paretovariate(1) * 500)),
    "price": lambda rng, n: str(Decimal(rng.randrange(100, 99_999)).scaleb(-2)),
    "change": lambda rng, n: str(Decimal(rng.randrange(-9999, 9999)).scaleb(-2)),
}


@dataclass
class Report:
    names: list[str]
    rows: list[list[str]]
    separator: str = ","
    quoting: int = csv.QUOTE_MINIMAL
    line_end: str = "\n"

    def line(self, cells):
        text = io.StringIO(newline="")
        csv.writer(text, delimiter=self.separator, quoting=self.quoting, lineterminator="\r\n").writerow(cells)
        return text.getvalue().removesuffix("\r\n") + self.line_end

    def text(self, rows=None):
        return "".join(map(self.line, [self.names, *(self.rows if rows is None else rows)]))

    def total(self, label, rows=None):
        """A row with this label first, and the sums of the amounts."""
        sums = {
            name: str(sum(Decimal(row[n] or 0) for row in rows or self.rows))
            for n, name in enumerate(self.names)
            if name in AMOUNTS
        }
        return [label, *(sums.get(name, "") for name in self.names[1:])]

    def is_loaded_as(self, result, rows=None):
        """Whether the table has exactly these rows, whichever columns have become numbers."""
        wanted = [[_value(cell) for cell in row] for row in (self.rows if rows is None else rows)]
        return result.names == self.names and [[_value(cell) for cell in row] for row in result.rows] == wanted


def _value(cell):
    try:
        return Decimal(cell)
    except (ArithmeticError, TypeError):
        return cell or None


def ordinary(rng, *, labels=None, amounts=None, rows=None, nulls=None):
    """A header and records: no title, no footer, and some columns with missing values."""
    names = labels or rng.sample(list(LABELS), rng.choice([1, 1, 2, 3, 5]))
    names = [*names, *(amounts or rng.sample(list(AMOUNTS), rng.choice([0, 1, 1, 2, 3]) or int(len(names) == 1)))]
    nulls = {name: rng.choice([0, 0, 0, 0.1, 0.4]) if nulls is None else nulls for name in names}
    count = rows or rng.choice([1, 2, 3, 4, 6, 10, 30, 100, 600])
    made = (
        ["" if rng.random() < nulls[name] else (LABELS | AMOUNTS)[name](rng, n) for name in names] for n in range(count)
    )
    return Report(
        names,
        [row for row in made if any(row)],
        rng.choice(",,;|\t"),
        rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        rng.choice(["\n", "\r\n"]),
    )
