"""Text with one item a line: plain texts, fastText's layout, or sequences with a parallel file of labels."""

import re
from pathlib import Path

from hatl.errors import HatlError
from hatl.files import limits
from hatl.files.containers import Folder
from hatl.files.items import Cell, Table
from hatl.files.records import check_cells
from hatl.files.text import decode, filled_lines, lines

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_SAMPLE_CHARACTERS = 100_000


def is_fasttext(text: str) -> bool:
    first = text[:_SAMPLE_CHARACTERS].lstrip().partition("\n")[0]
    return re.search(r'(?:^"?|\s)__label__\S+', first) is not None


def read_fasttext(name: str, text: str) -> Table:
    numbers, rows = [], list[list[Cell]]()
    for number, line in filled_lines(name, text):
        line = line.strip()
        if line.startswith('"__label__') and line.endswith('"'):  # doccano writes these lines as CSV cells
            line = line[1:-1].replace('""', '"')
        line = line.partition(" __comment__")[0]
        numbers.append(number)
        rows.append([_FASTTEXT_LABEL.sub("", line).strip(), _FASTTEXT_LABEL.findall(line)])
    notes = ["Read it as fastText's layout."]
    table = Table(name, ["text", "label"], rows, notes, lambda row: f"line {numbers[row]}", {0: "text", 1: "label"})
    check_cells(table)
    return table


def read_lines(name: str, text: str) -> Table:
    """Each line is a text, or a sequence if the lines are made of numbers or of single letters."""
    numbers, rows = [], list[list[Cell]]()
    for number, line in filled_lines(name, text):
        numbers.append(number)
        rows.append([line.rstrip("\r\n")])
    symbols = text[:_SAMPLE_CHARACTERS].split()
    coded = all(re.fullmatch(r"[A-Za-z]|[A-Za-z]?\d+", symbol) for symbol in symbols)
    role = "sequence" if coded and rows and len(rows[0][0].split()) > 1 else "text"
    table = Table(name, [role], rows, ["Read one item a line."], lambda row: f"line {numbers[row]}", {0: role})
    check_cells(table)
    return table


def parallel_labels(path: Path) -> Path | None:
    """For train.txt or train_data.txt: train_labels.txt, train.labels and the like."""
    stem = re.sub(r"[._-]?(data|sequences?|seqs?|texts?)$", "", path.stem, flags=re.IGNORECASE)
    stems = [f"{start}{joint}labels" for start in (path.stem, stem) for joint in ("_", "-", ".", "")]
    candidates = [f"{start}.{ending}" for start in (path.stem, stem) for ending in ("labels", "lab")]
    candidates += [start + path.suffix for start in stems]
    return next((other for name in candidates if (other := path.with_name(name)) != path and other.is_file()), None)


def add_parallel_labels(table: Table, path: Path, encoding: str | None) -> None:
    """A line of labels for each item; a sequence can have several, apart by spaces."""
    text = decode(path.name, Folder(path.parent).read(path.name, limits.MAX_TABLE_BYTES), encoding, table.notes)
    labels = list(map(str.strip, lines(text)))
    if len(labels) != len(table.rows):
        labels = list(filter(None, labels))
    if len(labels) != len(table.rows):
        raise HatlError(
            f"{path.name} has {len(labels):,} lines of labels, but {table.name} has {len(table.rows):,} items"
        )
    for row, line in zip(table.rows, labels, strict=True):
        several = table.header == ["sequence"] or re.fullmatch(r"[\d\s]+", line)
        row.append(line.replace(",", " ").split() if several else line)
    table.header.append("label")
    table.notes.append(f"Took the labels from {path.name}.")
