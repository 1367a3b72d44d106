"""Drives a headless Chromium through chromedriver, by the W3C WebDriver protocol."""

import base64
import http.client
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

ENTER, ESCAPE, CONTROL, RIGHT, DOWN = "\ue007", "\ue00c", "\ue009", "\ue014", "\ue015"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--window-size=1440,1000"]
WAIT = """const [done] = arguments;
(function look() { let value; try { value = %s; } catch (error) {} value ? done(value) : setTimeout(look, 10); })();"""


class Browser:
    def __init__(self, patience: int = 30) -> None:
        """`patience` is how many seconds it waits for anything."""
        self.driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True)
        assert self.driver.stdout
        self.port = next(int(found[1]) for line in self.driver.stdout
                         if (found := re.search(r"successfully on port (\d+)", line)))
        wishes = {"goog:chromeOptions": {"args": FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)},
                  "goog:loggingPrefs": {"browser": "SEVERE"}, "timeouts": {"script": 1000 * patience}}
        self.session = "/session"
        try:
            self.session += "/" + self.command("", {"capabilities": {"alwaysMatch": wishes}})["sessionId"]
        except BaseException:
            self._stop_driver()
            raise

    def _stop_driver(self) -> None:
        self.driver.terminate()
        self.driver.communicate()

    def close(self) -> None:
        try:
            self.command("", method="DELETE")
        finally:
            self._stop_driver()

    def command(self, path: str, body: object = None, method: str = "POST") -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        connection.request(method, self.session + path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        if response.status != 200:
            raise AssertionError(f"{value['message']}: {body}")
        return value

    def devtools(self, method: str) -> Any:
        return self.command("/goog/cdp/execute", {"cmd": method, "params": {}})

    def open(self, url: str) -> None:
        self.command("/url", {"url": url})

    def run(self, script: str) -> Any:
        """The script may await, and gives its result with `return`."""
        return self.command("/execute/sync", {"script": f"return (async () => {{ {script} }})();", "args": []})

    def wait(self, expression: str) -> Any:
        return self.command("/execute/async", {"script": WAIT % expression, "args": []})

    def find(self, selector: str, text: str = "") -> Any:
        """Waits for an element that holds the text."""
        return self.wait(f"[...document.querySelectorAll({json.dumps(selector)})]"
                         f".find((each) => each.checkVisibility({{visibilityProperty: true}})"
                         f" && each.textContent.includes({json.dumps(text)}))")

    def click(self, selector: str, text: str = "") -> None:
        """The page may show itself afresh between finding the element and the click."""
        while True:
            (element,) = self.find(selector, text).values()
            try:
                self.command(f"/element/{element}/click", {})
                return
            except AssertionError as error:
                if "stale element" not in str(error):
                    raise

    def press(self, keys: str, holding: str = "") -> None:
        strokes = [("keyDown", key) for key in holding]
        strokes += [(kind, key) for key in keys for kind in ("keyDown", "keyUp")] + [("keyUp", key) for key in holding]
        actions = [{"type": kind, "value": key} for kind, key in strokes]
        self.command("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": actions}]})

    def errors(self) -> list[str]:
        """Since the last call: exceptions, failed requests, and what the content security policy stopped."""
        return [entry["message"] for entry in self.command("/se/log", {"type": "browser"})]

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.command("/screenshot", method="GET")))
