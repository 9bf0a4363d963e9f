"""Limits on the size of an input. Each is checked before an array of that size is allocated."""

from offing.errors import InputError

# These three are judgements. Each lies well above the largest real product, so an input that passes
# one most likely has a corrupt axis.
MAX_DAYS = 110_000  # three centuries
MAX_CELLS = 50_000_000  # the globe at 0.05° has 26 million
MAX_VALUES = 100_000_000_000  # cells × days: the globe at 0.25° for 45 years has 17 billion

# The most values in any one array in memory, which is 8 GB as float32. A judgement.
MAX_HELD = 2_000_000_000

# Maps of more values than this (400 MB as float32) are kept on disk. A judgement, which leaves a
# laptop room for several working copies of a field that stays in memory.
IN_MEMORY = 100_000_000


def is_large(values: int) -> bool:
    """Whether an array of so many values belongs on disk, to be processed a part at a time."""
    return values > IN_MEMORY


def check_size(steps: int, rows: int, columns: int, *, held: bool = False) -> None:
    """Refuse maps of this shape if they are too large. With `held`, they must fit in memory."""
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows}×{columns} cells are over the limit of {MAX_CELLS:,}. Narrow the --region."
        )
    limit = MAX_HELD if held else MAX_VALUES
    if steps * rows * columns > limit:
        raise InputError(
            f"{steps:,} maps of {rows}×{columns} cells are over the limit of {limit:,} "
            "values. Narrow them with --region, --start or --end."
        )
