"""Draw docs/figures/tasks.png: our stored predictions for the `cms` suite beside the references.

python scripts/manual/tasks_figure.py
"""

import numpy as np
from pages import DOCS

from testbeam.catalogue.validation import read_validation
from testbeam.figures import saved_figure
from testbeam.tasks import select_tasks


def draw(axes, task):
    (found,) = (each for each in read_validation(task.search).comparisons if each.name == task.id)
    centres = np.arange(len(task.edges)) + 0.5
    axes.stairs(found.reference, baseline=None, linewidth=2.5, label="Reference")
    axes.errorbar(centres, found.final.values, found.final.errors, 0.5, "ko", label="testbeam")
    axes.set_xticks(centres, [f"{edge:g}" for edge in task.edges], fontsize=12)
    axes.tick_params(axis="x", which="both", length=0)
    axes.tick_params(axis="y", labelsize=12)
    name = task.id.removeprefix("sus-16-").replace("_sim-", " ")
    axes.set_title(f"{name}: {found.distance(found.final):.3f}", fontsize=15)
    axes.set_ylim(0, 1.35 * max(*found.final.values, *found.reference))


if __name__ == "__main__":
    with saved_figure(DOCS / "figures" / "tasks.png", size=(18, 7.5)) as figure:
        for axes, task in zip(figure.subplots(2, 5).flat, select_tasks(["cms"]), strict=True):
            draw(axes, task)
        figure.axes[0].legend(loc="upper left")
        figure.supylabel("Events per bin")
        figure.supxlabel("Lower edge in pTmiss, or STγ for 046 (GeV); the last bin is open")
