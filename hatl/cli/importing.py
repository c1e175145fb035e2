"""Commands that bring items in."""

from typing import Any

import click

from hatl.cli import options
from hatl.cli.terminal import notify, opened, progress_bars


@click.command()
@click.argument("name")
@click.argument("target")
@options.setup
@click.option("--strategy", default="auto", show_default=True, help="How questions are chosen: auto, hatl, hsal, ...")
@options.wait
@options.scheduler
def init(name: str, target: str, **choices: Any) -> None:
    """Make a project from the items to be labelled.

    TARGET is a table (CSV, TSV, JSON, JSONL, xlsx, Parquet), an .npy or .npz array, or a folder or zip of images,
    sounds or texts. Columns are recognised where that is unambiguous, and the choice is reported.
    """
    from hatl.project import Project

    with progress_bars() as progress, Project.create(name, target, progress=progress, **choices) as project:
        notes, waiting = project.notes(), project.waiting_for_encoder()
    notify(*notes, *_later(name, waiting), f"Made the project {name}. Next: hatl serve")


@click.command()
@click.argument("name")
@click.argument("file", required=False)
@click.option(
    "--source", "sources", multiple=True, metavar="FILE", help="Labelled items of a related task. Repeatable."
)
@options.class_map
@options.reading
@options.wait
@options.scheduler
def add(name: str, file: str | None, sources: tuple[str, ...], **choices: Any) -> None:
    """Add items or a source to a project, even while it is served.

    Items that the project already has are recognised by their ids, and every answer stays.
    """
    if not file and not sources:
        raise click.UsageError("name a FILE of items to add, or a --source")
    with opened(name) as project:
        notes = project.add(file, sources, **choices)
        waiting = project.waiting_for_encoder()
    notify(*notes, *_later(name, waiting))


@click.command()
@click.argument("name")
@options.scheduler
def encode(name: str, scheduler: str | None) -> None:
    """Finish the pretrained encoder's work now.

    It goes on from where it stopped. `hatl serve` and `hatl export` do this by themselves.
    """
    with opened(name) as project:
        project.encode(scheduler)
    notify("Every item is encoded.")


def _later(name: str, waiting: int) -> list[str]:
    note = (
        f"Labelling can start at once. The encoder will read {waiting:,} items while you label,"
        f" or now with: hatl encode {name}"
    )
    return [note] if waiting else []
