import pytest
from made_up import read_jsonl, tickets, write_csv

from hatl import Project

ROWS = tickets(150)


@pytest.fixture
def truth():
    return {item_id: label for item_id, _, label in ROWS}


@pytest.fixture
def instance(tmp_path):
    return tmp_path / "instance"


@pytest.fixture
def create(tmp_path, instance):
    made = []

    def create(rows=ROWS, header=("id", "text"), name="p", **options):
        target = write_csv(tmp_path / f"{name}.csv", header, rows)
        defaults = {"encoder": "tfidf", "instance": instance}
        if "sources" not in options:
            defaults["classes"] = ["billing", "shipping", "bug"]
        made.append(Project.create(name, target, **defaults | options))
        return made[-1]

    yield create
    for project in made:
        project.close()


@pytest.fixture
def project(create):
    return create()


@pytest.fixture
def exported(tmp_path):
    def exported(project, **options):
        project.export(tmp_path / "out.jsonl", **options)
        return {row["id"]: row for row in read_jsonl(tmp_path / "out.jsonl")}

    return exported


@pytest.fixture
def team(project):
    """Three annotators."""
    return [project.people.with_token(project.people.invite(name)) for name in ("Ana", "Bo", "Cy")]
