"""Every strategy on the suite's tasks, or the grid from which a strategy's constants were chosen.

python benchmarks/rivals.py SUITE/tasks/*.npz [--strategy NAME]... [--seeds 3] [--batch N] [--tune tiwcal|jotal]
"""

import argparse
from functools import partial
from pathlib import Path

from scipy.stats import gmean
from suite_task import Task

from hatl.engine import STRATEGIES
from hatl.engine.rivals.jotal import Jotal
from hatl.engine.rivals.tiwcal import Tiwcal
from hatl.simulation import Bench

BUDGET = 160
GRIDS = {
    "tiwcal": {
        f"{share}, {caution:g}": partial(Tiwcal, target_share=share, caution=caution)
        for share in (0.1, 0.3, 0.7, 0.9)
        for caution in (1e-7, 1e-5, 1e-3, 1e-1)
    },
    "jotal": {str(narrowness): partial(Jotal, narrowness=narrowness) for narrowness in (0.5, 2, 8, 32)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--strategy", action="append")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--batch", type=int)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--tune", choices=GRIDS)
    options = parser.parse_args()
    strategies = GRIDS[options.tune] if options.tune else options.strategy or list(STRATEGIES)

    print("| task |", " | ".join(strategies), "|\n" + "|---" * (len(strategies) + 1) + "|")
    areas = []
    for task in map(Task, options.tasks):
        if len(task.y_source):
            source = {"X_source": task.X_source, "y_source": task.y_source}
            bench = Bench(task.X, task.truth, **source, strategies=strategies, seeds=options.seeds, jobs=options.jobs)
            areas.append([100 * curve.area for curve in bench.curves(BUDGET, batch=options.batch).error.values()])
            print(f"| {task.name} |", *(f"{area:.1f} |" for area in areas[-1]), flush=True)
    print("| geometric mean |", *(f"{area:.1f} |" for area in gmean(areas)))


if __name__ == "__main__":
    main()
