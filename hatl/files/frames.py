"""Data frames, and Python's values as cells."""

import base64
import math
from collections.abc import Iterable, Sequence
from typing import Any

from hatl.errors import HatlError
from hatl.files import limits
from hatl.files.items import Cell, Table, cell_text
from hatl.files.records import check_cells

_PLAIN = (str, int, bool, type(None))


def to_cell(value: Any, depth: int = 0) -> Cell:
    """The JSON value that says the same; a missing value of any kind is None."""
    if type(value) in _PLAIN or depth > limits.MAX_NESTING:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {str(key): to_cell(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [to_cell(part, depth + 1) for part in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "tolist") and type(plain := value.tolist()) is not type(value):
        return to_cell(plain, depth)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def table_of_columns(name: str, header: Sequence[Any], columns: Iterable[Iterable[Any]]) -> Table:
    cells = ([value if type(value) is str else to_cell(value) for value in column] for column in columns)
    table = Table(name, [cell_text(str(title)) for title in header], list(map(list, zip(*cells, strict=True))))
    check_cells(table)
    return table


def read_frame(frame: Any) -> Table:
    """A pandas frame or series. An index that is more than row numbers becomes a column."""
    name = "the data frame"
    if frame.ndim == 1:
        frame = frame.to_frame(frame.name or "text")
    index = frame.index
    if any(index.names) or index.dtype.kind not in "iu":
        titles = [title or ("id" if index.nlevels == 1 else "index") for title in index.names]
        if not set(titles) & set(frame.columns):
            frame = frame.reset_index(names=titles, allow_duplicates=True)
    limits.check_shape(name, *frame.shape)
    return table_of_columns(name, frame.columns, (column.tolist() for _, column in frame.items()))


def to_frame(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Any:
    """A pandas frame. Text stays text, and whole numbers stay exact beside a gap."""
    try:
        import pandas
    except ImportError:
        raise HatlError("data frames need pandas: pip install 'hatl[frames]'") from None
    frame = pandas.DataFrame(list(rows), columns=range(len(columns)), dtype=object)
    for position, column in frame.items():
        kinds = set(map(type, column))
        if kinds == {int, type(None)} and all(cell is None or abs(cell) < 2**63 for cell in column):
            frame[position] = column.astype("Int64")
        elif not (str in kinds and any(cell_text(cell) != cell for cell in column if type(cell) is str)):
            frame[position] = column.infer_objects()
    return frame.set_axis(list(columns), axis=1)
