"""One run of `kernway silo`, as a child of this process."""

from __future__ import annotations

import collections
import http.client
import json
import os
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import IO

from .. import _kernway
from ._plan import Plan

_START_TIMEOUT = 600
_PROBES_BEFORE_KILL = 3
_LINES_KEPT = 10


class SiloProcess:
    """The silo drains and ends when its standard input closes, so it does not outlive this process."""

    def __init__(self, command: list[str], environment: dict[str, str], *, has_tls: bool) -> None:
        self._has_tls = has_tls
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        )
        self.pid = self._process.pid
        self.address = self.http_address = ""
        self._serves_or_has_ended = threading.Event()
        self._last_errors: collections.deque[str] = collections.deque(maxlen=_LINES_KEPT)
        self._why_killed = ""
        _in_thread(self._read_output, self._process.stdout)
        self._error_reader = _in_thread(self._read_errors, self._process.stderr)

    def wait_until_serving(self) -> bool:
        """False if it has ended instead."""
        if not self._serves_or_has_ended.wait(_START_TIMEOUT):
            self._kill(f"it did not start within {_START_TIMEOUT} s")
        return bool(self.address)

    def watch(self, liveness_timeout: float) -> None:
        """Returns when it has ended, and kills it if it hangs."""
        interval = liveness_timeout / _PROBES_BEFORE_KILL
        # Probes are counted, not seconds, since this process may have been paused as well.
        failures = 0
        next_probe = time.monotonic() + interval
        while not self._has_ended(within=next_probe - time.monotonic()):
            next_probe = time.monotonic() + interval
            failures = 0 if self._is_draining() or self._answers(within=interval) else failures + 1
            if failures == _PROBES_BEFORE_KILL:
                self._kill(f"it failed its liveness probe for {liveness_timeout:g} s")

    def drain(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()

    def outcome(self) -> tuple[int, str]:
        """Waits for its end. Returns its exit status, and in words why it ended."""
        status = self._process.wait()
        self._error_reader.join(timeout=5)
        self.drain()
        said = "".join(self._last_errors).strip().removeprefix("kernway: error: ")
        if status >= 0:
            return status, said or f"the silo ended with status {status}"
        how = f", since {self._why_killed}" if self._why_killed else f" by signal {-status}"
        return status, f"the silo was killed{how}\n{said}".strip()

    def _is_draining(self) -> bool:
        return self._process.stdin is None or self._process.stdin.closed

    def _kill(self, why: str) -> None:
        self._why_killed = why
        self._process.kill()

    def _has_ended(self, within: float) -> bool:
        try:
            self._process.wait(max(within, 0))
        except subprocess.TimeoutExpired:
            return False
        return True

    def _answers(self, within: float) -> bool:
        if self._has_tls:
            # It is this process's own child, and is told no secret.
            trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                self.http_address, timeout=within, context=trusting
            )
        else:
            connection = http.client.HTTPConnection(self.http_address, timeout=within)
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()

    def _read_output(self, lines: IO[str]) -> None:
        with lines:
            for line in lines:
                if not self.address and line.startswith('{"address"'):
                    ready = json.loads(line)
                    self.http_address, self.address = ready["http"], ready["address"]
                    self._serves_or_has_ended.set()
                else:
                    sys.stdout.write(line)
        self._serves_or_has_ended.set()

    def _read_errors(self, lines: IO[str]) -> None:
        with lines:
            for line in lines:
                self._last_errors.append(line)
                sys.stderr.write(line)


@contextmanager
def starting_silo(plan: Plan, shard: int, host: str) -> Iterator[SiloProcess]:
    """The files of its images last as long as the block, which should wait until it serves."""
    host = f"[{host}]" if ":" in host else host
    port, http_port = (plan.first_port + 2 * shard + step if plan.first_port else 0 for step in (0, 1))
    options = plan.silo | {
        "name": plan.name,
        "shard": str(shard),
        "shards": str(plan.shards),
        "listen": f"{host}:{port}",
        "http": f"{host}:{http_port}",
        "when_owned": "take_over",
        # Its actor waits instead, since that can tell when it has been replaced.
        "database_timeout": "0",
    }
    command = [
        str(Path(_kernway.__file__).parent / "bin" / "kernway"),
        "silo",
        "--json",
        "--until-stdin-closes",
    ]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command += [f"--only={name}" for name in plan.images]
    environment = os.environ | {"KERNWAY_DATABASE": plan.database, "KERNWAY_TOKEN": plan.token}
    if not plan.token:
        del environment["KERNWAY_TOKEN"]
    with tempfile.TemporaryDirectory(prefix="kernway-silo-") as folder:
        for number, image in enumerate(plan.distinct_images()):
            file = Path(folder, f"{number}.image")
            file.write_bytes(image)
            command.append(str(file))
        yield SiloProcess(command, environment, has_tls="tls_key" in options)


def _in_thread(read: Callable[[IO[str]], None], pipe: IO[str] | None) -> threading.Thread:
    thread = threading.Thread(target=read, args=(pipe,), daemon=True)
    thread.start()
    return thread
