"""Simulates four weeks and takes a screenshot of their report: python -m tests.ops.report.screenshot"""

import random
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from tests.ops.report.browser import chromium
from tests.world.world import MONDAY, World

from snowdock.ops.report.page import render
from snowdock.ops.report.summary import summarise

CONFIG = """
feeds:
  orders: {path: 'orders/orders_{date}.csv', expect: {by: "06:00"}, then: announce}
  erp:
    path: erp/{table}_{date}.csv
    wait_for: {files: [stock_*, items_*], by: "07:00", days: [mon, tue, wed, thu, fri]}
  payments: {path: 'payments/{date}.csv', expect: {by: "09:00"}, load_every: 15m}
  prices: {path: prices/*.csv}
jobs:
  announce: {steps: {slack: Orders are in}}
tuning: {lookback_every: 1d}
"""
BROKEN = "id,amount\n1,9.50\n2,12,75\n3,4.20\n"


def four_weeks(folder):
    first = MONDAY.replace(hour=0) + timedelta(weeks=2)
    world, rng = World(folder, CONFIG, start=first - timedelta(days=1)), random.Random(1)

    def send(key, rows, extra=""):
        extra_cell = ",web" if extra else ""
        lines = (f"{row},{row % 90}.50{extra_cell}\n" for row in range(int(rows * rng.uniform(0.8, 1.2))))
        world.upload(key, f"id,amount{extra}\n{''.join(lines)}")

    for number in range(28):
        midnight = first + timedelta(number)
        day, weekday = midnight.date(), midnight.weekday() < 5

        def at(hour, midnight=midnight):
            world.run_until(midnight + timedelta(hours=hour, minutes=rng.randrange(30)))

        at(4)
        if number != 9:
            extra = ",channel" if number > 15 else ""
            send(f"orders/orders_{day}.csv", (9000 if weekday else 3500) + 150 * number, extra)
        if weekday:
            send(f"erp/stock_{day}.csv", 2000)
        at(5)
        if weekday and number not in (3, 17):
            send(f"erp/items_{day}.csv", 600)
        at(8)
        if number == 9:
            send(f"orders/orders_{day}.csv", 10_000)
        if number in (3, 17):
            send(f"erp/items_{day}.csv", 600)
        if number not in (12, 25):
            send(f"payments/{day}.csv", 3000)
        elif number == 25:
            world.upload(f"payments/{day}.csv", BROKEN)
        if number % 7 in (1, 4):
            send(f"prices/list_{number}.csv", 1200)
        at(10)
    return world


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        page = browser.new_page(viewport={"width": 1180, "height": 1130})
        page.set_content(render(summarise(four_weeks(Path(scratch)).services())))
        page.screenshot(path=sys.argv[1] if sys.argv[1:] else Path(__file__).parents[3] / "docs/report.png")
