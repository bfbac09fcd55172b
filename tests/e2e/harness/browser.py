"""A tab of headless Chromium, driven over its DevTools pipe as a user would drive it."""

import contextlib
import itertools
import json
import socket

from harness.common import PATIENCE_S, wait_until
from harness.programs import CHROMIUM, running

KEY_CODES = {"Tab": 9, "Enter": 13}


class Tab:
    def __init__(self, pipe):
        self._pipe = pipe
        self._unread = b""
        self._ids = itertools.count(1)
        self._session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._unread:
            received = self._pipe.recv(1 << 20)
            assert received, "Chromium has exited"
            self._unread += received
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **parameters):
        request = {"id": next(self._ids), "method": method, "params": parameters, **self._session}
        self._pipe.sendall(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self._receive()):
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        """The parameters of each such event since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def wait_for_events(self, method):
        while not self.seen(method):
            self.events.append(self._receive())
        return self.seen(method)

    def open(self, url, width=1280):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        self.events.clear()
        self.call("Page.navigate", url=url)

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def wait_for(self, expression):
        return wait_until(lambda: self.evaluate(expression), expression)

    def each(self, selector, expression="each.innerText"):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({found}, each => {expression})")

    def focus(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def type(self, text):
        """Replaces what the focused field holds."""
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def press(self, key):
        event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)


@contextlib.contextmanager
def browser_tab(profile):
    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE_S)
    # Chromium reads from descriptor 3, and writes to 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh"]
    flags = [f"--user-data-dir={profile}", "--remote-debugging-pipe"]
    with ours, running(*shell, *CHROMIUM, *flags, stdin=theirs):
        theirs.close()
        yield Tab(ours)
