"""The HATL paper's experiment on product reviews: from dvd to kitchen, on a bag of words.

python benchmarks/paper_sentiment.py DATA/reviews/kitchen.csv DATA/reviews/dvd.csv [--plot docs/img/paper_sentiment.png]

Each file has a column of texts and a column of labels.
"""

import argparse
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer

from hatl import files
from hatl.cli.terminal import progress_bars
from hatl.simulation import Bench, plot

STRATEGIES = ("hatl", "hsal", "passive", "jotal", "margin", "auto")
HELD_OUT, SOURCE_LABELS = 200, 400


def read(path: Path) -> tuple[list[str], list[str]]:
    items = files.read_items(path, as_source=True)
    [texts] = files.to_fields(items.columns, items.rows, None, items.columns)
    return list(texts.values), [labels[0] for labels in items.labels]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("--budget", type=int, default=400)
    parser.add_argument("--batch", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()

    (texts, truth), (source_texts, y_source) = read(options.target), read(options.source)
    words = TfidfVectorizer(min_df=5, sublinear_tf=True).fit(texts + source_texts)
    with progress_bars() as progress:
        results = Bench(
            words.transform(texts),
            truth,
            X_source=words.transform(source_texts),
            y_source=y_source,
            strategies=STRATEGIES,
            seeds=options.seeds,
            jobs=options.jobs,
            progress=progress,
        ).curves(options.budget, batch=options.batch, held_out=HELD_OUT, source_labels=SOURCE_LABELS)
    print(f"{len(words.vocabulary_):,} words\n{results.table()}")
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
