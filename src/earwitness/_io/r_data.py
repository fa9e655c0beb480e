"""Data frames in R's .rda, .RData and .rds files."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from earwitness._io.delimited import MAX_UNPACKED_BYTES, check_unpacked
from earwitness._io.errors import InputError

_OPENERS: dict[bytes, Callable] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


def r_tables(path: Path, notes: list[str]) -> dict[str, pd.DataFrame]:
    """Each data frame by its name, also within lists."""
    import rdata

    def frames(name: str, value: object) -> Iterator[tuple[str, pd.DataFrame]]:
        if isinstance(value, pd.DataFrame):
            yield name or path.stem, value
        elif isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
                yield from frames(f"{name}${key}".removeprefix("$"), inner)
        else:
            notes.append(f"The variable '{name}' of '{path}' was not read, as it is not a data frame.")

    try:
        with path.open("rb") as file:
            opener = _OPENERS.get(file.read(2), open)
        with opener(path, "rb") as file:  # rdata would unpack it with no limit
            content = file.read(MAX_UNPACKED_BYTES + 1)
        check_unpacked(len(content), path)
        with warnings.catch_warnings(action="ignore"):  # on classes, such as a tibble's, that need no converting
            stored = rdata.conversion.convert(rdata.parser.parse_data(content), default_encoding="utf-8")
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read '{path}' as an R file ({error}); save the table with write.csv.") from None
    return dict(frames("", stored))
