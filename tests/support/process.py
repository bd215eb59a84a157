"""Start, watch and stop the servers that tests need, all on loopback."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress


def free_port():
    # Below the range of outgoing connections, one of which could take a restarting server's port.
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what, seconds=120):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {seconds} s for {what}")
        time.sleep(0.1)
    return value


class Process:
    """A server in a process group of its own, which can be stopped and started again."""

    def __init__(self, command, log, ready=lambda: True, stop_signal=signal.SIGTERM, **options):
        self.command = [str(part) for part in command]
        self.log = log
        self.ready = ready
        self.stop_signal = stop_signal
        self.options = options
        self.popen = None

    def spawn(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )
        return self

    def wait_until_ready(self):
        try:
            wait_for(lambda: self.popen.poll() is not None or self.ready(), self.command[0])
            assert self.popen.poll() is None, f"{self.command} ended:\n{self.output()[-3000:]}"
        except BaseException:
            self.kill()
            raise
        return self

    def start(self):
        return self.spawn().wait_until_ready()

    def stop(self):
        if self.popen:
            self.popen.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.popen.wait(30)
            self.kill()

    def freeze(self):
        """It and its children do nothing more, while their connections stay open."""
        os.killpg(self.popen.pid, signal.SIGSTOP)

    def kill(self):
        """End it and its children at once, as a crash of the machine would."""
        if self.popen:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()
            self.popen = None

    def restart(self):
        self.stop()
        return self.start()

    def output(self):
        return self.log.read_text(errors="replace")
