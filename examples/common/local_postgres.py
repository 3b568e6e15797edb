#!/usr/bin/python3
"""Runs a program with a PostgreSQL server of its own, which is deleted afterwards.

The program finds the connection string in KERNWAY_DATABASE. It may connect to the Unix socket that
KERNWAY_DATABASE_CONTROL names and send a line: stop, start, restart or crash. The answer is "done", or
an error.
"""

import argparse
import os
import pwd
import shutil
import signal
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self


def _programs_folder() -> Path:
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debians[-1] if debians else shutil.which("initdb")
    if initdb is None:
        raise RuntimeError("PostgreSQL's initdb is missing; on Debian, `make packages` installs it")
    return Path(initdb).resolve().parent


def _environment() -> dict[str, str]:
    """Without the variables that would point PostgreSQL's programs at another server."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


class LocalPostgres:
    """A server in a temporary folder, for a `with` block. It has no TCP port, and is closed to others.

    Its Unix socket works from any network namespace. Any thread may call the methods, one at a time.
    """

    def __init__(self, settings: Mapping[str, str] | None = None) -> None:
        self._settings = dict(settings or {})
        self._programs = _programs_folder()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kernway-postgres-")))
            self._data = self.folder / "data"
            self._log = self.folder / "log"
            host = str(self.folder).replace("\\", "\\\\").replace("'", "\\'")
            self.connection_string = f"host='{host}' port=5432 user=kernway dbname=postgres"
            self._prefix = self._unprivileged()
            # The server ends with the thread that started it, even if this process is killed.
            self._parent_thread = stack.enter_context(ThreadPoolExecutor(1))
            stack.callback(self._end, signal.SIGQUIT)
            options = ["--username=kernway", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
            if self._spawn("initdb", *options).wait() != 0:
                raise RuntimeError(f"initdb failed:\n{self.log()}")
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self) -> None:
        """Returns when it accepts connections."""
        if self._process is not None:
            return
        settings = {"listen_addresses": "", "port": "5432", "unix_socket_directories": f'"{self.folder}"'}
        options = [f"--{name}={value}" for name, value in (settings | self._settings).items()]
        self._process = self._spawn("postgres", *options)
        deadline = time.monotonic() + 120
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start:\n{self.log()}")
            time.sleep(0.01)

    def stop(self) -> None:
        self._end(signal.SIGINT)

    def restart(self) -> None:
        self.stop()
        self.start()

    def crash(self) -> None:
        """Ends it before it can write anything, and starts it again, so that it recovers from its log."""
        self._end(signal.SIGQUIT)
        self.start()

    def sql(self, statements: str) -> str:
        """Returns a line for each row, with | between the columns."""
        command = [str(self._programs / "psql"), "-XqAt", "--set=ON_ERROR_STOP=1", self.connection_string]
        return subprocess.check_output(command, input=statements, text=True, env=_environment()).rstrip("\n")

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def _unprivileged(self) -> list[str]:
        """The start of a command, since PostgreSQL refuses to run as root."""
        setpriv = ["setpriv", "--pdeathsig=QUIT"]
        if os.geteuid() != 0:
            return setpriv
        if Path("/proc/self/uid_map").read_text().split()[2:] == ["1"]:
            # This is root only within a namespace that has no other user.
            return ["unshare", "--map-user=1", "--map-group=1", *setpriv]
        nobody = pwd.getpwnam("nobody")
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        return [*setpriv, f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]

    def _spawn(self, program: str, *options: str) -> subprocess.Popen[bytes]:
        command = [*self._prefix, str(self._programs / program), "-D", str(self._data), *options]

        def spawn() -> subprocess.Popen[bytes]:
            # In a session of its own, it outlasts a Ctrl-C until its clients have closed.
            with self._log.open("ab") as log:
                return subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )

        return self._parent_thread.submit(spawn).result()

    def _is_ready(self) -> bool:
        try:
            lines = (self._data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return False
        return [line.strip() for line in lines[7:8]] == ["ready"]

    def _end(self, how: signal.Signals) -> None:
        if self._process is not None:
            self._process.send_signal(how)
            self._process.wait()
            self._process = None


def _control_server(database: LocalPostgres) -> socketserver.UnixStreamServer:
    actions = {
        "stop": database.stop,
        "start": database.start,
        "restart": database.restart,
        "crash": database.crash,
    }

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            try:
                actions[self.rfile.readline().decode().strip()]()
                self.wfile.write(b"done\n")
            except (KeyError, RuntimeError) as error:
                self.wfile.write(f"{error!r}\n".encode())

    return socketserver.UnixStreamServer(str(database.folder / "control"), Handler)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a setting of the server"
    )
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    settings = dict(setting.partition("=")[::2] for setting in options.set)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with LocalPostgres(settings) as database, _control_server(database) as control:
        threading.Thread(target=control.serve_forever, daemon=True).start()
        environment = _environment() | {
            "KERNWAY_DATABASE": database.connection_string,
            "KERNWAY_DATABASE_CONTROL": str(control.server_address),
        }
        with subprocess.Popen([options.program, *options.arguments], env=environment) as program:
            try:
                status = program.wait()
            finally:
                program.terminate()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
