"""Headless Chromium, kept off the network."""

from contextlib import contextmanager
from shutil import which

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(which, ("chromium", "chromium-browser", "google-chrome"))), None)
HINT = "Chromium is not on PATH. On Debian: apt-get install chromium"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        yield browser
        browser.close()
