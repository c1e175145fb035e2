"""What users stored opens whole in every later release. The files in formats/ never change."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hatl import Project


def test_format_1(tmp_path, instance, exported):
    with closing(sqlite3.connect(tmp_path / "old.hatl")) as connection:
        connection.executescript(Path(__file__).with_name("formats").joinpath("1.sql").read_text())
    with Project.restore("old", tmp_path / "old.hatl", instance) as project:
        rows, (_, _, status) = exported(project), project.export(tmp_path / "out.csv")
        assert [person.name for person in project.people.all()] == ["owner", "Ana"]
        assert project.settings()["guidelines"] == "Read it all."
        assert [adviser["name"] for adviser in status["advisers"]] == ["old.csv", "guess"]
    assert status["origins"] == {"given": 2, "human": 23, "imputed": 33, "reviewed": 1, "bulk": 1, "duplicate": 1}
    assert status["labels_sha256"] == "3b4ac74680371df441d1a480242a65efb1dc179d89a4dfa6797dd62f0cfe15b6"
    assert (status["certificate"]["bound"], status["certificate"]["confidence"]) == (14 / 61, 0.8)
    assert (rows["007"]["hatl_origin"], rows["t0007"]["hatl_note"]) == ("duplicate", "two topics")
