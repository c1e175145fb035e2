"""Learning curves as pictures, with bands of one standard error."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hatl.errors import HatlError
from hatl.simulation.results import Curve, Results, standard_error

ENDINGS = (".png", ".svg", ".pdf")


def check_plot(path: Path) -> None:
    """Refuse a plot that could not be written, before the work that it would show."""
    if path.suffix.lower() not in ENDINGS:
        raise HatlError(f"cannot write {path}: a plot's name ends in {', '.join(ENDINGS)}")
    if not path.parent.is_dir():
        raise HatlError(f"cannot write {path}: there is no folder {path.parent}")
    panels(1)


def panels(columns: int, rows: int = 1) -> tuple[Any, Any]:
    """A matplotlib figure and its axes, row by row."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise HatlError("plots need matplotlib: install hatl with its `plots` extra") from None
    figure = Figure(figsize=(5 * columns, 3.6 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def draw_curves(axes: Any, curves: Mapping[str, Curve], title: str) -> None:
    for name, curve in curves.items():
        mean, band = 100 * curve.mean, 100 * curve.standard_error
        [line] = axes.plot(curve.answers, mean, label=name)
        axes.fill_between(curve.answers, mean - band, mean + band, color=line.get_color(), alpha=0.18, linewidth=0)
    axes.set(title=title, xlabel="answers", ylabel="%")
    axes.grid(alpha=0.3)


def plot(results: Results, path: str | os.PathLike[str]) -> None:
    """Write the curves, their areas and the answers saved, in the format of the path's ending."""
    check_plot(Path(path))
    measures = {"Wrong labels": results.error, "Held-out accuracy": results.held_out_accuracy}
    measures = {title: curves for title, curves in measures.items() if curves}
    compared = len(results.error) > 1
    figure, axes = panels(2, 1 + bool(results.held_out_accuracy)) if compared else panels(len(measures))
    for (title, curves), own in zip(measures.items(), axes[:: 1 + compared], strict=True):
        draw_curves(own, curves, title)
    axes[0].legend(ncols=1 + (len(results.error) > 5), fontsize="small")
    if compared:
        saved = {name: results.answers_saved(name) for name in results.error}
        labels = [
            f"{curve.area:.1%}"
            + ("" if saved[name] is None or name == results.baseline else f", saves {saved[name]:,}")
            for name, curve in results.error.items()
        ]
        _draw_areas(axes[1], results.error, labels, f"Area, and answers saved against {results.baseline}")
        if accuracy := results.held_out_accuracy:
            _draw_areas(axes[3], accuracy, [f"{curve.area:.1%}" for curve in accuracy.values()], "Area")
    try:
        figure.savefig(path, dpi=90)
    except OSError as error:
        raise HatlError(f"cannot write {path}: {error.strerror}") from error


def _draw_areas(axes: Any, curves: Mapping[str, Curve], labels: list[str], title: str) -> None:
    areas = [100 * curve.area for curve in curves.values()]
    bands = [100 * standard_error(curve.areas) for curve in curves.values()]
    bars = axes.barh(list(curves), areas, xerr=bands, color=[f"C{at}" for at in range(len(curves))])
    axes.bar_label(bars, labels, padding=4, fontsize="small")
    axes.set(title=title, xlabel="mean height of the curve, %", xlim=(0, 1.5 * max(areas) + 1))
    axes.invert_yaxis()
