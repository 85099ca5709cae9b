"""`python -m tensorc`, and the wheel's `tensorc` command."""

import os
import signal
import sys

from tensorc.compiler import find_command


def main() -> None:
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    command = find_command()
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
