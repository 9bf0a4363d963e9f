"""The start of the `offing` program, with the settings that suit a process of its own."""

import atexit
import gc

from offing.cli.app import app

OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's 2,000 makes the large imports slow


def main() -> None:
    """Run a command. These settings save over half a second of each."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # so that the process ends without a last collection
    app(prog_name="offing")


if __name__ == "__main__":
    main()
