import pytest
from made_up import answer, tickets, write_csv

from hatl import HatlError
from hatl.project import Reply


def test_renaming_and_merging_keep_answers_given_labels_and_sources(create, tmp_path, exported):
    rows = [[*row[:2], row[2] if at < 9 else ""] for at, row in enumerate(tickets(60))]
    source = write_csv(tmp_path / "old.csv", ("id", "text", "label"), tickets(60, 1, "s"))
    project, truth = create(rows, ("id", "text", "label"), sources=[source]), {r[0]: r[2] for r in tickets(60)}
    answer(project, truth, 10)
    project.edit_class("bug", name="defect", description="Something is broken")
    project.merge_class("shipping", "billing")
    assert project.settings()["classes"] == {"billing": "", "defect": "Something is broken"}
    labels = {item_id: row["hatl_label"] for item_id, row in exported(project).items()}
    assert labels == {item_id: "defect" if label == "bug" else "billing" for item_id, label in truth.items()}


def test_a_former_name_may_be_used_for_a_new_class_without_taking_its_labels(create, exported):
    project = create([["1", "a b", "bug"], ["2", "c d", ""], ["3", "e f", ""]], ("id", "text", "label"))
    project.edit_class("bug", name="defect")
    project.add_class("bug")
    project.label({"2": "bug"})
    assert [row["hatl_label"] for row in exported(project).values()][:2] == ["defect", "bug"]


@pytest.mark.parametrize(
    "change",
    [
        lambda project: project.add_class(" BUG "),
        lambda project: project.add_class(""),
        lambda project: project.edit_class("bug", name="Billing"),
        lambda project: project.merge_class("bug", "bug"),
        lambda project: project.merge_class("bug", "unknown"),
    ],
)
def test_a_bad_change_is_refused(project, change):
    with pytest.raises(HatlError):
        change(project)
    assert list(project.settings()["classes"]) == ["billing", "shipping", "bug"]


def test_a_new_class_offers_the_earlier_answers_that_belong_to_it(create, truth):
    project = create(classes=["billing", "shipping"])
    early = dict(list(truth.items())[:60])
    project.label({item_id: "billing" if label == "bug" else label for item_id, label in early.items()})
    project.add_class("bug")
    project.label({item_id: "bug" for item_id, label in list(truth.items())[60:90] if label == "bug"})
    offered = project.review.rechecks("bug", 8)
    assert [truth[case.item.id] for case in offered] == ["bug"] * 8
    project.answers.decide({offered[0].item.number: Reply("bug")})
    assert offered[0] not in project.review.rechecks("bug", 8)
