"""Headless Chromium that keeps to this machine."""

import os
import shutil

from selenium import webdriver

QUIET = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


def chromium(folder):
    """Its profile and its `downloads` go into the folder."""
    # Given both programs, Selenium has no cause to start its manager, which downloads and reports usage.
    os.environ |= {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    arguments = ["--headless", "--disable-gpu", "--hide-scrollbars", f"--user-data-dir={folder / 'profile'}"]
    arguments += [*QUIET.split(), "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE localhost"]
    # Chromium does not start as root with its sandbox.
    for argument in arguments + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(folder / "downloads")})
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
