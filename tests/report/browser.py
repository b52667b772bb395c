"""Firefox from packaging/web.yml, with no display and no network, worked as a reader would."""

import os
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

TOOLS = Path(sys.prefix)


class Browser(webdriver.Firefox):
    def __init__(self, dark=False):
        options = webdriver.FirefoxOptions()
        options.binary_location = str(TOOLS / "bin/FirefoxApp/firefox")
        options.add_argument("--headless")
        options.set_preference("network.dns.disabled", True)
        options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if dark else 1)
        variables = {**os.environ, "LD_LIBRARY_PATH": str(TOOLS / "lib")}
        super().__init__(options, webdriver.FirefoxService(str(TOOLS / "bin/geckodriver"), env=variables))
        self.set_window_size(1440, 980)

    def open(self, page, address=""):
        self.get("about:blank")
        self.get(page.as_uri() + address)
        self.wait_for("html[data-ready]")

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def wait_until(self, holds):
        return WebDriverWait(self, 60, poll_frequency=0.05).until(lambda _: holds())

    def wait_for(self, selector):
        return self.wait_until(lambda: self.all(selector))[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)"
        return self.execute_script(script, selector)

    def with_text(self, selector, text):
        return self.all(selector)[self.texts(selector).index(text)]

    def row(self, path):
        return self.wait_for(f"[role=treeitem][data-path='{path}']")

    def is_in_sight(self, element):
        """Whether a click on its middle would reach it."""
        script = """
            const {x, y, width, height} = arguments[0].getBoundingClientRect();
            return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));"""
        return self.execute_script(script, element)
