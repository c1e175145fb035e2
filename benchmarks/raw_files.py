"""Error curves from raw files, with the default encoders and with none.

python benchmarks/raw_files.py DATA [--cache FOLDER] [--task NAME]... [--encoder NAME]... [--seeds 3]
"""

import argparse
import hashlib
from pathlib import Path

import numpy as np

from hatl import features, files
from hatl.fields import Field
from hatl.simulation import Bench

# The target, the source, and how many of the source's first rows are used.
TASKS = {
    "reviews": ("reviews/kitchen.csv", "reviews/dvd.csv", 400),
    "intents": ("intents/test.csv", None, None),
    "objects": ("objects/webcam.zip", "objects/amazon.zip", None),
    "speech": ("speech/speaker_b.zip", "speech/speaker_a.zip", None),
    "census": ("census/other.csv", "census/us.csv", None),
}
MARKS = (0, 20, 40, 80, 160)


def read(data: Path, task: str) -> tuple[list[Field], list[str], int]:
    """The fields and true labels of the target followed by the source, and the size of the target."""
    target_path, source_path, n_source = TASKS[task]
    target = files.read_items(data / target_path, as_source=True)
    parts = [(target, None)]
    if source_path:
        parts.append((files.read_items(data / source_path, as_source=True, like=target.columns), n_source))
    each = [
        files.to_fields(items.columns, items.rows[:n], items.attachments and items.attachments[:n], target.columns)
        for items, n in parts
    ]
    fields = [
        Field(same[0].name, same[0].kind, [v for field in same for v in field.values])
        for same in zip(*each, strict=True)
    ]
    return fields, [labels[0] for items, n in parts for labels in items.labels[:n]], len(target.rows)


def embedded(recipe: features.Recipe, fields: list[Field], task: str, cache: Path | None) -> np.ndarray:
    if cache is None:
        return features.embed(recipe, fields)
    path = cache / f"{task}-{hashlib.sha256(repr(recipe.parts).encode()).hexdigest()[:8]}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, features.embed(recipe, fields))
    return np.load(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps embeddings between runs; empty it when an encoder changes")
    parser.add_argument("--task", action="append", choices=TASKS)
    parser.add_argument("--encoder", action="append", help="as for hatl init, or 'default'")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    print("| task | encoder |", " | ".join(map(str, MARKS)), "|\n|---|---|" + "--:|" * len(MARKS))
    for task in options.task or TASKS:
        fields, labels, n = read(options.data, task)
        encoders = options.encoder or ["default", "classic"]
        for recipe in dict.fromkeys(features.plan(fields, None if name == "default" else name) for name in encoders):
            embeddings, classes = embedded(recipe, fields, task, options.cache), sorted(set(labels[:n]))
            _, X = features.Featuriser.fit(recipe, fields, embeddings, n, labels[n:])
            by_name = features.name_opinion(recipe, embeddings[:n], classes)
            help_given = {"opinions": [] if by_name is None else [by_name]}
            if labels[n:]:
                help_given |= {"X_source": X[n:], "y_source": labels[n:]}
            curve = Bench(X[:n], labels[:n], seeds=options.seeds, **help_given).curves(MARKS[-1], batch=1).error["auto"]
            errors = (f"{curve.mean[curve.answers.index(mark)]:.1%}" for mark in MARKS)
            print(f"| {task} | {Path(recipe.parts[0].encoder).name} |", " | ".join(errors), "|", flush=True)


if __name__ == "__main__":
    main()
