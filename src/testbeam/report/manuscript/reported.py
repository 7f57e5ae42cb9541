"""What a template gets for each result: its data, and the statements, tables and figures made of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testbeam.codegen.results import Results
from testbeam.errors import UserError
from testbeam.report import codegen_tables
from testbeam.report.manuscript import codegen_text, physics_text, retrieval_text
from testbeam.report.manuscript.results import Result
from testbeam.report.manuscript.wording import STRATEGIES, PaperTable

FIGURES = "figures"
# As many as the style has colours.
_MAX_CURVES = 6


@dataclass
class ReportedResult:
    name: str
    """Such as `higgs_train_2`. The bundle holds the data as `results/NAME.json`."""
    kind: str
    source: str
    data: dict[str, Any]
    figures: dict[str, str] = field(default_factory=dict)
    tables: Sequence[Any] = ()
    notes: Sequence[str] = ()
    """With `tables`, what the command that made the result printed."""
    label: str = ""
    findings: Sequence[str] = ()
    """Sentences with their numbers and intervals, the main one first."""
    limitations: Sequence[str] = ()
    paper_tables: dict[str, PaperTable] = field(default_factory=dict)

    def figure(self, folder: Path, name: str) -> Path:
        self.figures[name] = f"{FIGURES}/{self.name}_{name}.pdf"
        return folder / self.figures[name]


def report_on(results: Sequence[Result], folder: Path) -> list[ReportedResult]:
    """Figures are written below `folder`."""
    counts: Counter[str] = Counter()
    reported, runs = [], {}
    for stored in results:
        counts[stored.kind] += 1
        reported.append(
            ReportedResult(f"{stored.kind}_{counts[stored.kind]}", stored.kind, stored.path.name, stored.data)
        )
        if stored.kind == "codegen_run":
            with _whole(stored):
                runs[reported[-1].name] = Results.model_validate(stored.data)
    labels = dict(zip(runs, codegen_tables.labels(list(runs.values())), strict=True))
    for stored, result in zip(results, reported, strict=True):
        result.label = labels.get(result.name, "")
        with _whole(stored):
            _COMPLETERS[result.kind](result, folder)
    return reported


@contextmanager
def _whole(stored: Result) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UserError(
            f"{stored.path}: is not a whole {stored.kind} result ({type(error).__name__}: {error}). "
            "Make it again."
        ) from None


def _leaderboard(result: ReportedResult, folder: Path) -> None:
    from testbeam.figures import saved_figure

    result.findings = physics_text.leaderboard_findings(result.data)
    result.limitations = physics_text.leaderboard_limitations(result.data)
    curves = [(number, row["accuracy_curve"]) for number, row in enumerate(result.data["rows"], 1)]
    curves = [(number, curve) for number, curve in curves if curve][:_MAX_CURVES]
    if not curves:
        return
    with saved_figure(result.figure(folder, "acceptance"), (9, 5)) as figure:
        axes = figure.subplots()
        for number, curve in curves:
            axes.step(*zip(*curve, strict=True), where="post", linewidth=2, label=f"Row {number}")
        axes.axvline(result.data["tau"], color="grey", linestyle=":")
        axes.set(xlabel=r"Tolerance $\tau$", ylabel="Share of runs accepted", xlim=(0, 1), ylim=(-0.02, 1.05))
        figure.legend(loc="outside right upper")


def _retrieval(result: ReportedResult, folder: Path) -> None:
    data = result.data
    is_ours = retrieval_text.own_questions(data) is not None
    result.notes = ["The queries are from testbeam's model-labelled gold set."] * is_ours + data["warnings"]
    result.limitations = retrieval_text.limitations(data)
    if result.kind == "retrieval_sweep":
        result.findings = retrieval_text.sweep_findings(data)
    else:
        result.findings, result.paper_tables = retrieval_text.findings(data), retrieval_text.tables(data)


def _codegen(result: ReportedResult, folder: Path) -> None:
    from testbeam.report.codegen_pareto import plot_pareto

    run = Results.model_validate(result.data)
    result.tables, result.notes = codegen_tables.tables(run), codegen_tables.notes(run)
    result.findings = codegen_text.findings(run, result.label)
    result.limitations = codegen_text.limitations(run, result.label)
    result.paper_tables = codegen_text.tables(run)
    plot_pareto([run], result.figure(folder, "pareto"), strategy_names=STRATEGIES)


def _higgs_train(result: ReportedResult, folder: Path) -> None:
    from testbeam.higgs.plots import TRAINING_PLOTS, plot_training

    result.findings = physics_text.training_findings(result.data)
    result.limitations = ["The AMS is cross-validated on simulated events, without systematic uncertainties."]
    # What `--json` prints has no curves.
    for name in TRAINING_PLOTS if "curves" in result.data else ():
        plot_training(result.data, name, result.figure(folder, name))


def _higgs_peak(result: ReportedResult, folder: Path) -> None:
    from testbeam.higgs.plots import plot_peak

    result.notes = result.data["notes"]
    result.findings = physics_text.peak_findings(result.data)
    result.limitations = ["A peak's significance is local, and assumes an exponential background."]
    if "curves" in result.data:
        plot_peak(result.data, result.figure(folder, "peak"))


_COMPLETERS = {
    "leaderboard": _leaderboard,
    "retrieval_evaluation": _retrieval,
    "retrieval_sweep": _retrieval,
    "codegen_run": _codegen,
    "higgs_train": _higgs_train,
    "higgs_peak": _higgs_peak,
}
