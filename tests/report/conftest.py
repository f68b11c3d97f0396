"""One headless Chromium for all tests of the report. It must be on the path with its driver."""

import os
import shutil

import pytest
from selenium import webdriver

QUIET = "headless", "disable-gpu", "disable-background-networking", "disable-quic"


@pytest.fixture(scope="package")
def browser():
    options = webdriver.ChromeOptions()
    for flag in *QUIET, "host-resolver-rules=MAP * ~NOTFOUND", "window-size=1400,1000":
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it.
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver
