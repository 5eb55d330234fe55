"""Drives a stock Firefox through WebDriver BiDi, since Playwright needs a build of its own."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

LISTENING = "WebDriver BiDi listening on "


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self.socket.recv(timeout=60))
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def wait_for_timeout(self, milliseconds):
        time.sleep(milliseconds / 1000)

    def evaluate(self, expression):
        target = {"context": self.context}
        answer = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True, userActivation=True
        )
        assert answer["type"] == "success", answer
        return answer["result"].get("value")


@contextmanager
def firefox_tab(profile):
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')  # so that it reaches no other machine
    command = ["firefox-esr", "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as firefox:
        try:
            address = next(line for line in firefox.stderr if LISTENING in line).split()[-1]
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            os.killpg(firefox.pid, signal.SIGKILL)
