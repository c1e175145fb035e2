"""The SQLite file that holds a project, and how it is read and written without blocking an answer."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import sqlite_utils

from hatl.errors import HatlError, Unavailable

FILE_NAME = "project.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"hatl")
PAGE_ROWS = 1000
"""Long reads and writes go a page at a time, since with a rollback journal each one locks out all others."""


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def storable(text: str) -> str:
    """SQLite refuses half an emoji. Its escape is readable as text, and inside JSON it is the same character."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def to_json(value: Any) -> str:
    return storable(_encode(value))


class Store:
    """One connection for all threads: they queue on a lock, which is far quicker than SQLite's sleep and retry."""

    def __init__(self, path: Path, *, new: bool = False) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._access():
            address = f"{path.absolute().as_uri()}?mode={'rwc' if new else 'rw'}"
            connection = sqlite3.connect(address, uri=True, timeout=30, check_same_thread=False, isolation_level=None)
            self.db = sqlite_utils.Database(connection, execute_plugins=False)
            if new:
                self.db.executescript(
                    f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
                    f"{files(__package__).joinpath('schema.sql').read_text()} COMMIT;"
                )
            self._check_format()
            # Not WAL: the SQLite of common systems can corrupt a WAL file that two processes write.
            # A journal that keeps its size spares each commit the file system's own bookkeeping.
            self.db.executescript(
                "PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 4000000; PRAGMA synchronous = FULL;"
                "PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF;"
            )

    def _check_format(self) -> None:
        application, version = self.value("PRAGMA application_id"), self.value("PRAGMA user_version")
        if application == APPLICATION_ID and version == FORMAT_VERSION:
            return
        self.close()
        if application != APPLICATION_ID:
            raise HatlError(f"{self.path} is not a hatl project")
        raise HatlError(
            f"{self.path} was written by a newer hatl (format {version}; this one reads {FORMAT_VERSION}): upgrade hatl"
        )

    @contextmanager
    def _access(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                raise Unavailable(f"cannot use {self.path}: {error}") from error

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is in one."""
        with self._access():
            return self.db.conn.in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on disk when the outermost block ends. Compute nothing inside."""
        with self._access():
            if self.in_transaction:
                yield
                return
            # A deferred transaction that reads and then writes fails at once when another process writes too.
            self.db.conn.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Run one statement to its end."""
        with self._access():
            return self.db.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        found = self.rows(sql, *parameters)
        return found[0][0] if found else None

    def insert(self, table: str, **values: Any) -> int:
        marks = ", ".join("?" * len(values))
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks}) RETURNING rowid"
        return int(self.value(sql, *values.values()))

    def insert_rows(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        with self.transaction():
            self.db.conn.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def paged(self, select: str, start: int, stop: int, page: int = PAGE_ROWS) -> Iterator[tuple[Any, ...]]:
        """The rows of `select`, whose two parameters bound a key from below (inclusive) and above."""
        for first in range(start, stop, page):
            yield from self.rows(select, first, min(first + page, stop))

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.rows("SELECT name, value FROM settings")}

    def revise(self, **settings: Any) -> None:
        """Store settings, and tell every process to read again all that is not the log."""
        with self.transaction():
            settings["revision"] = self.settings().get("revision", 0) + 1
            for name, value in settings.items():
                self.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, to_json(value))

    def heads(self) -> tuple[int, int]:
        """The revision, and the log's last position."""
        [(revision, position)] = self.rows(
            "SELECT value, (SELECT coalesce(max(position), 0) FROM log) FROM settings WHERE name = 'revision'"
        )
        return int(revision), position

    def close(self) -> None:
        with self._lock:
            self.db.close()
