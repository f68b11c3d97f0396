"""A report in the browser, as the tests ask about it."""

from selenium.webdriver.support.wait import WebDriverWait


class Page:
    def __init__(self, browser, address):
        self.browser = browser
        self.address = address

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def open(self, fragment):
        self.browser.get(f"{self.address}#{fragment}")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n.textContent)"
        return self.browser.execute_script(script, selector)

    def listed(self):
        return list(map(int, self.texts("#list li b")))

    def wait_for(self, heading):
        WebDriverWait(self.browser, 20, 0.02).until(lambda _: heading in self["#heading"].text)

    def view(self):
        return list(map(float, self["#map"].get_dom_attribute("viewBox").split()))

    def is_on_screen(self, selector):
        script = """const box = arguments[0].getBoundingClientRect();
            const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return arguments[0].contains(top)"""
        return self.browser.execute_script(script, self[selector])

    def script(self, code, *arguments):
        return self.browser.execute_script(code, *arguments)

    def emulate(self, request, command, **values):
        """It lasts until the test ends."""
        self.browser.execute_cdp_cmd(f"Emulation.{command}", values)
        undo = {"setEmulatedMedia": (command, {"media": ""})}
        name, usual = undo.get(command, ("clearDeviceMetricsOverride", {}))
        request.addfinalizer(lambda: self.browser.execute_cdp_cmd(f"Emulation.{name}", usual))

    def resize(self, request, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.emulate(request, "setDeviceMetricsOverride", **screen)
