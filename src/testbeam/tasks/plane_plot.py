"""A transfer run's hidden points on the mass plane, each with its ratio to the collaboration's value."""

from pathlib import Path

from testbeam.figures import plain, saved_figure
from testbeam.tasks.scoring import Score, is_within
from testbeam.tasks.task import Task


def plot_plane(task: Task, score: Score, path: Path) -> None:
    """The first mass runs across, and the last one up."""
    assert task.transfer
    example, names = task.transfer.example, task.transfer.example.model.masses
    with saved_figure(path) as figure:
        axes = figure.subplots()
        pool = [[float(mass) for mass in name.split("_")[1:]] for name in task.transfer.answers]
        axes.plot([p[0] for p in pool], [p[-1] for p in pool], ".", color="0.8", label="Not drawn")
        axes.plot(example.masses[0], example.masses[-1], "k+", markersize=12, label="Example")
        for is_close, style, label in (True, "oC0", f"Within τ = {score.tau:g}"), (False, "XC2", "Missed"):
            chosen = [each for each in score.points if is_within(each.relative_l2, score.tau) == is_close]
            places = [(each.masses_gev[names[0]], each.masses_gev[names[-1]]) for each in chosen]
            if places:
                axes.plot(*zip(*places, strict=True), style, markersize=11, label=label)
            for each, place in zip(chosen, places, strict=True):
                axes.annotate(each.label, place, (0, 9), textcoords="offset points", ha="center", fontsize=14)
        axes.margins(0.1, 0.2)
        axes.set(xlabel=f"{plain(names[0])} mass (GeV)", ylabel=f"{plain(names[-1])} mass (GeV)")
        title = f"{plain(task.id)}\nSubmission / reference; median {score.metric} = {score.distance:.3g}"
        axes.set_title(title, loc="left", fontsize=14)
        axes.legend(loc="upper left", ncols=2)
