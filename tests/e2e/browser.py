"""Drives headless Chromium through its DevTools protocol, over a pipe."""

import base64
import contextlib
import itertools
import json
import shutil
import subprocess

import pytest

BROWSER = shutil.which("chromium-headless-shell") or shutil.which("chromium")
# The browser's sandbox cannot start as root, which CI is. The pages are the tests' own.
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

needs_browser = pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")


class Page:
    def __init__(self, process, url):
        self.process, self.numbers, self.session = process, itertools.count(1), {}
        target = self.call("Target.createTarget", url="about:blank", width=700, height=520)
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.navigate", url=url)

    def call(self, method, **params):
        request = {"id": next(self.numbers), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            letters = iter(lambda: self.process.stdout.read(1), b"\0")
            reply = json.loads(b"".join(itertools.takewhile(bool, letters)))
            if reply.get("id") == request["id"]:
                assert "error" not in reply, reply
                return reply["result"]

    def evaluate(self, script):
        result = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def drag(self, points):
        """Presses the mouse at the first point, and lets go at the last."""
        moves = [("mouseMoved", point) for point in points[1:]]
        for kind, (x, y) in [("mousePressed", points[0]), *moves, ("mouseReleased", points[-1])]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def save_screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def open_page(url, profile):
    # It reads from descriptor 3 and writes to 4.
    command = ["timeout", "120", "sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", BROWSER]
    command += [*FLAGS, f"--user-data-dir={profile}", "--remote-debugging-pipe"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Page(process, url)
        finally:
            process.terminate()
