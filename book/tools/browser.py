"""Find Chromium for the tests. Run as a program, install it if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Playwright, sync_playwright


def find(playwright: Playwright) -> str | None:
    """Return the browser named by $CHROMIUM, else one on the path, else Playwright's own."""
    names = [os.environ.get("CHROMIUM", ""), "google-chrome", "chromium", "chromium-browser"]
    return next(filter(None, map(shutil.which, [*names, playwright.chromium.executable_path])), None)


def install() -> None:
    """Take Debian's package if we may, as it brings its libraries along; else Playwright's download."""
    if Path("/etc/debian_version").exists() and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"])
        if not subprocess.run(
            ["apt-get", "install", "-qq", "--no-install-recommends", "chromium"]
        ).returncode:
            return
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"])


if __name__ == "__main__":
    with sync_playwright() as playwright:
        if not find(playwright):
            install()
        if not (browser := find(playwright)):
            sys.exit("Could not install Chromium. Install it yourself, or set CHROMIUM to its path.")
        print("The tests will use", browser)
