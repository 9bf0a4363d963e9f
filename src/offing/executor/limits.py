"""How large an input may be. Each limit is checked before anything of that size is made."""

from offing.errors import InputError

MAX_DAYS = 110_000  # three centuries
MAX_CELLS = 50_000_000  # the globe at 0.05° has 26 million
MAX_VALUES = 100_000_000_000  # cells × days: the globe at 0.25° by 45 years has 17 billion
MAX_HELD = 2_000_000_000  # in one array in memory: 8 GB as float32

# Maps of more values than this are kept on disk, and worked on a part at a time.
IN_MEMORY = 100_000_000


def is_large(values: int) -> bool:
    return values > IN_MEMORY


def check_size(steps: int, rows: int, columns: int, *, held: bool = False) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows}×{columns} cells are over the limit of {MAX_CELLS:,}. Narrow the --region."
        )
    if steps * rows * columns > (most := MAX_HELD if held else MAX_VALUES):
        raise InputError(
            f"{steps:,} maps of {rows}×{columns} cells are over the limit of {most:,} "
            "values. Narrow them with --region, --start or --end."
        )
