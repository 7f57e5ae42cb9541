"""What a solver is given: the prompt, the template and the inputs."""

import shutil
from pathlib import Path

from testbeam.files import read_text, write_text
from testbeam.tasks.descriptions import describe_region
from testbeam.tasks.hidden_points import HIDDEN_POINTS
from testbeam.tasks.scoring import DEFAULT_TAU
from testbeam.tasks.task import DATA, Task


def prompt_for(task: Task, *, with_paper: bool = True) -> str:
    """The text of TASK.md, for a workspace that has the paper or lacks it.

    Args:
        task: The task.
        with_paper: Whether the solver has `paper.pdf`.

    Returns:
        The prompt, in Markdown.

    Examples:
        >>> from testbeam.tasks import find_task
        >>> task = find_task("sus-16-046_sim-TChiWg")
        >>> "run.sh" in prompt_for(task)
        True
    """
    task.require_simulation()
    from jinja2 import StrictUndefined, Template

    source = read_text(DATA / ("quantity_prompt.md.jinja" if task.quantity else "prompt.md.jinja"))
    template = Template(source, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    return str(
        template.render(
            task=task,
            tau=DEFAULT_TAU,
            hidden_points=HIDDEN_POINTS,
            with_paper=with_paper,
            search=task.search,
            signal=task.statement.signal,
            selection=task.statement.selection or describe_region(task.search, task.region),
            observable=task.observable,
            edges=f"{', '.join(f'{edge:g}' for edge in task.edges)} {task.units}".strip(),
            energy_gev=task.template.metadata.get("cm_energy_gev"),
            luminosity_fb=task.template.metadata.get("luminosity_fb"),
        )
    )


def write_workspace(task: Task, workspace: Path, *, with_paper: bool = True) -> None:
    """Put TASK.md, the empty template and the inputs into a new workspace. The paper is the caller's.

    Args:
        task: The task.
        workspace: The folder to fill.
        with_paper: Whether the prompt should speak of `paper.pdf`.

    Examples:
        >>> from testbeam.tasks import find_task
        >>> task = find_task("sus-16-046_sim-TChiWg")
        >>> write_workspace(task, Path("workspace"))
        >>> Path("workspace", task.result_path).is_file()
        True
    """
    write_text(workspace / "TASK.md", prompt_for(task, with_paper=with_paper))
    write_text(workspace / task.result_path, task.template_text)
    for name, source in task.inputs.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, workspace / name)
