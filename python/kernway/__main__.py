"""The `kernway` command, also as `python -m kernway`."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from kernway import _kernway


def main() -> NoReturn:
    """Replace this process by the package's native command, with the same arguments."""
    command = Path(_kernway.__file__).parent / "bin" / "kernway"
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(command, ["kernway", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"kernway: error: cannot run '{command}': {error.strerror}")


if __name__ == "__main__":
    main()
