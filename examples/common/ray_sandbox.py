#!/usr/bin/python3
"""Runs a program where it may start Ray: in a new network namespace that has nothing but loopback.

Ray contacts outside addresses, cloud metadata included, even with usage statistics off. The program also
gets the settings that keep Ray from trying, and a home and a temporary folder that are deleted afterwards.
No process outlives it. Without namespaces, as root or through a user namespace, the program does not run.
"""

import argparse
import fcntl
import http.server
import os
import shutil
import signal
import socket
import socketserver
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

_NAMESPACE = "KERNWAY_RAY_SANDBOX"
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise Ray finds this machine's address by routing to a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise a node may ask the cloud's metadata about TPUs.
    "RAY_OVERRIDE_RESOURCES": '{"TPU": 0}',
}
# Without this file in the home folder, Ray asks the metadata of three clouds which one it is in.
_BOOTSTRAP_FILE = "ray_bootstrap_config.yaml"

# From <linux/sockios.h> and <linux/if.h>.
_GET_FLAGS, _SET_FLAGS, _IS_UP = 0x8913, 0x8914, 1
_INTERFACE_REQUEST = struct.Struct("16sH22x")


def require_sandbox() -> None:
    """Raises unless this process is in the sandbox. Call it before starting Ray, or connecting to it."""
    if not is_in_sandbox():
        raise RuntimeError(f"Ray starts only in its sandbox; run this program through {__file__}")


def is_in_sandbox() -> bool:
    return (
        _NAMESPACE in os.environ
        and os.environ[_NAMESPACE] == _network_namespace()
        # Some kernels put idle tunnels in every namespace.
        and [name for _, name in socket.if_nameindex() if _control(_GET_FLAGS, name) & _IS_UP] == ["lo"]
        and all(os.environ.get(name) == value for name, value in _SETTINGS.items())
        and os.environ.get("RAY_USAGE_STATS_REPORT_URL", "").startswith("http://127.0.0.1:")
        and (Path.home() / _BOOTSTRAP_FILE).is_file()
    )


def run_in_sandbox(command: Sequence[str]) -> int:
    """Returns the command's exit status. Call it on the main thread."""
    unshare = _unshare_command()
    # Ray's Unix sockets go below it, and TMPDIR may leave their paths no room.
    with tempfile.TemporaryDirectory(prefix="kw", dir="/tmp") as folder:
        # PostgreSQL runs as another user.
        Path(folder).chmod(0o711)
        first = [sys.executable, __file__, "--as-first-process", *command]
        with subprocess.Popen([*unshare, *first], env=_environment(Path(folder))) as sandbox:
            # The terminal sends Ctrl-C to the program as well.
            signal.signal(signal.SIGINT, lambda *_: None)
            for number in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, lambda *_: sandbox.kill())
            return _as_shell_status(sandbox.wait())


def _network_namespace() -> str:
    return str(Path("/proc/self/ns/net").readlink())


def _control(request: int, interface: str, flags: int = 0) -> int:
    with socket.socket() as handle:
        answer = fcntl.ioctl(handle, request, _INTERFACE_REQUEST.pack(interface.encode(), flags))
    return int(_INTERFACE_REQUEST.unpack(answer)[1])


def _as_shell_status(status: int) -> int:
    return status if status >= 0 else 128 - status


def _unshare_command() -> list[str]:
    reason = "it needs Linux, with unshare and setpriv from util-linux"
    if shutil.which("unshare") and shutil.which("setpriv"):
        namespaces = ["--net", "--ipc", "--pid", "--mount-proc", "--kill-child"]
        for user in ([], ["--map-root-user"]):
            command = ["setpriv", "--pdeathsig=KILL", "unshare", *user, *namespaces, "--"]
            trial = subprocess.run([*command, "true"], capture_output=True, text=True)
            if trial.returncode == 0:
                return command
            reason = f"{trial.stderr.strip()}; it needs root, or user namespaces"
    raise SystemExit(f"Ray is not started, since its sandbox cannot be made: {reason}")


def _environment(folder: Path) -> dict[str, str]:
    home = folder / "home"
    home.mkdir(mode=0o700)
    (home / _BOOTSTRAP_FILE).write_text("{}\n")
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("RAY_") and not name.lower().endswith("_proxy")
    }
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    places = {"HOME": str(home), "XDG_CACHE_HOME": cache, "TMPDIR": str(folder), "RAY_TMPDIR": str(folder)}
    return kept | _SETTINGS | places


class _Sink(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.send_response_only(http.HTTPStatus.NO_CONTENT)
        self.end_headers()


def _be_first_process(command: Sequence[str]) -> int:
    """Reaps orphans until the command ends. The kernel then kills the rest of the namespace."""
    if os.getpid() != 1:
        raise SystemExit("--as-first-process is for the sandbox's own use")
    signal.signal(signal.SIGINT, lambda *_: None)
    _control(_SET_FLAGS, "lo", _control(_GET_FLAGS, "lo") | _IS_UP)
    sink = socketserver.TCPServer(("127.0.0.1", 0), _Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    os.environ["RAY_USAGE_STATS_REPORT_URL"] = f"http://127.0.0.1:{sink.server_address[1]}/"
    os.environ[_NAMESPACE] = _network_namespace()
    require_sandbox()
    try:
        program = subprocess.Popen(command)
    except OSError as error:
        raise SystemExit(f"cannot run '{command[0]}': {error.strerror}") from None
    while True:
        process, status = os.wait()
        if process == program.pid:
            return _as_shell_status(os.waitstatus_to_exitcode(status))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--as-first-process", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    run = _be_first_process if options.as_first_process else run_in_sandbox
    return run([options.program, *options.arguments])


if __name__ == "__main__":
    sys.exit(main())
