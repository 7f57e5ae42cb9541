"""From a CSV file of the ATLAS Higgs challenge to metrics, plots and a model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbeam import __version__
from testbeam.download import checksum_of
from testbeam.errors import UserError
from testbeam.files import write_json, write_text
from testbeam.higgs.challenge import Challenge, Events, download_challenge, read_challenge, read_unlabelled
from testbeam.higgs.classifier import MAX_TREES, MEMBERS, SETTINGS, Classifier
from testbeam.higgs.features import MEASURED
from testbeam.higgs.plots import TRAINING_PLOTS, plot_training
from testbeam.higgs.published import CHALLENGE
from testbeam.higgs.validation import OutOfFold, cross_validate, curves, merit, summary
from testbeam.metrics.ams import B_REGULARISATION, Bools, Floats

__all__ = ["predict", "train"]

FORMAT_VERSION = 1


def train(
    csv: Path | None,
    output_dir: Path,
    *,
    cv_folds: int = 5,
    seed: int = 0,
    max_rows: int | None = None,
    full_train: bool = True,
    jobs: int | None = None,
    log: Callable[[str], None] = lambda message: None,
) -> dict[str, Any]:
    """Cross-validate boosted trees on the Higgs challenge, and write the results.

    Args:
        csv: CERN's file or Kaggle's `training.csv`, plain or gzipped. None downloads CERN's.
        output_dir: Where the metrics, plots and model go.
        cv_folds: The number of stratified folds.
        seed: Seeds the folds and the trees.
        max_rows: Use only the first training events.
        full_train: Also fit one model to all folds, save it, and score the test sets.
        jobs: Threads, by default one for each core.
        log: Receives lines of progress.

    Returns:
        What `metrics.json` holds.

    Examples:
        >>> train(Path("higgs.csv.gz"), Path("higgs"), cv_folds=2, max_rows=1000, jobs=1)["kind"]
        'higgs_train'
    """
    output_dir, jobs = Path(output_dir), jobs or os.cpu_count() or 1
    if csv is None:
        log(f"Using {CHALLENGE['url']} ({CHALLENGE['bytes'] / 1e6:.0f} MB, downloaded once)")
    path = download_challenge() if csv is None else Path(csv)
    challenge = read_challenge(path)
    events = challenge.training[:max_rows]
    _require_enough(path, events, challenge.test_sets, cv_folds)
    if challenge.missing_columns:
        log(f"warning: {path} lacks {', '.join(challenge.missing_columns)}. Training without them.")
    output_dir.mkdir(parents=True, exist_ok=True)
    out_of_fold = cross_validate(events, cv_folds, seed, jobs, log)
    final = None
    if full_train:
        log(f"Final model: training on {len(events):,} events")
        final = Classifier.fit(events, seed, jobs)
    metrics = {
        "kind": "higgs_train",
        "format_version": FORMAT_VERSION,
        "testbeam_version": __version__,
        "evaluation": "cross-validation on training events, not a leaderboard score",
        "cv_folds": cv_folds,
        "seed": seed,
        **summary(out_of_fold),
        "test_sets": _test_scores(final, challenge.test_sets) if final else {},
        "data": _describe(path, challenge, events),
        "settings": {**SETTINGS, "members": MEMBERS, "max_trees": MAX_TREES, "b_r": B_REGULARISATION},
        "model": final and {"file": "model.json", "threshold": final.threshold},
        "curves": curves(out_of_fold),
    }
    if final:
        final.save(output_dir / "model.json", [c for c in MEASURED if c not in challenge.missing_columns])
    _write_scores(output_dir / "out_of_fold.csv", out_of_fold)
    for name in TRAINING_PLOTS:
        plot_training(metrics, name, output_dir / f"{name}.png")
    write_json(output_dir / "metrics.json", metrics)
    return metrics


def predict(model: Path, csv: Path) -> tuple[NDArray[np.int64], Floats, Bools]:
    """Apply a trained model to events.

    Args:
        model: The `model.json` that `train` wrote.
        csv: A file with the challenge's columns. It needs no labels.

    Returns:
        Each row's id, its score, and whether that reaches the model's threshold.

    Examples:
        >>> _ = train(Path("higgs.csv.gz"), Path("higgs"), cv_folds=2, max_rows=1000, jobs=1)
        >>> ids, scores, is_signal = predict(Path("higgs/model.json"), Path("higgs.csv.gz"))
        >>> bool(scores[is_signal].min() > scores[~is_signal].max())
        True
    """
    classifier, columns = Classifier.load(Path(model))
    ids, features = read_unlabelled(Path(csv), columns)
    scores = classifier.scores(features)
    return ids, scores, scores >= classifier.threshold


def _require_enough(path: Path, events: Events, test_sets: dict[str, Events], folds: int) -> None:
    if folds < 2:
        raise UserError(f"Cross-validation needs at least 2 folds, not {folds}.")
    needs = [
        ("training", events, max(folds, 2 * MEMBERS)),
        *((name, test_sets[name], 1) for name in test_sets),
    ]
    for name, part, needed in needs:
        signal = int(part.is_signal.sum())
        if min(signal, len(part) - signal) < needed:
            raise UserError(
                f"{path}: the {name} set has {signal} signal and {len(part) - signal} background events, "
                f"and needs at least {needed} of each. Use more rows."
            )


def _test_scores(classifier: Classifier, test_sets: dict[str, Events]) -> dict[str, Any]:
    results = {}
    for name, events in test_sets.items():
        scores = classifier.scores(events.features)
        figures = merit(events, scores, scores >= classifier.threshold)
        results[name] = {**figures, "complete": len(events) == CHALLENGE["events"][name]}
    return results


def _describe(path: Path, challenge: Challenge, events: Events) -> dict[str, Any]:
    return {
        "file": path.name,
        "checksum": checksum_of(path),
        "events": len(events),
        "signal_events": int(events.is_signal.sum()),
        "background_events": int((~events.is_signal).sum()),
        "weight_column": challenge.weight_column,
        "missing_columns": challenge.missing_columns,
        "signal_total": CHALLENGE["signal_total"],
        "background_total": CHALLENGE["background_total"],
    }


def _write_scores(path: Path, result: OutOfFold) -> None:
    columns = (result.events.ids, result.fold, result.scores, result.selected.astype(int))
    rows = (",".join(map(str, row)) for row in zip(*(column.tolist() for column in columns), strict=True))
    write_text(path, "\n".join(["EventId,fold,score,selected", *rows, ""]))
