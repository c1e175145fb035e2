"""Which reader a path, a data frame or an array goes to."""

import os
from pathlib import Path
from typing import Any

from hatl.errors import HatlError
from hatl.files.delimited import read_delimited
from hatl.files.items import Table
from hatl.files.options import ReadOptions
from hatl.files.records import read_json
from hatl.files.text import decode
from hatl.progress import Progress, silent


def read_table(origin: Any, options: ReadOptions | None = None, progress: Progress = silent) -> Table:
    """The header and the rows as they came, with no roles."""
    from hatl.files.arrays import read_arrays, table_of_arrays

    options = options or ReadOptions()
    if not isinstance(origin, str | os.PathLike):
        return table_of_arrays("the array", {"X": origin})
    path = Path(origin)
    if not path.is_file():
        raise HatlError(f"there is no file {path}")
    if path.suffix in (".npy", ".npz"):
        return read_arrays(path)
    notes: list[str] = []
    text = decode(path.name, path.read_bytes(), options.encoding, notes)
    if path.suffix in (".json", ".jsonl"):
        table = read_json(path.name, text, progress)
    else:
        table = read_delimited(path.name, text, options, progress)
    table.notes[:0] = notes
    if not table.rows:
        raise HatlError(f"{table.name} has no rows")
    return table
