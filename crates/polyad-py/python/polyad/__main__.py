"""The `polyad` command."""

import sys

from . import _native


def main() -> int:
    """Run the command line, and return its exit code."""
    try:
        return _native.command(["polyad", *sys.argv[1:]])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
