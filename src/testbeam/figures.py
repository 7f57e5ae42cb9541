"""The look of every plot, and how it is saved."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
import mplhep
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from testbeam.errors import UserError
from testbeam.files import atomic_path

# Labels may hold a user's or an agent's text: escape it with `plain`.
_STYLE = [mplhep.style.CMS, {"font.size": 16, "axes.labelsize": 17, "legend.fontsize": 13}]


def plain(text: str) -> str:
    """Keep Matplotlib from reading text as mathematics."""
    return text.replace("$", r"\$")


@contextmanager
def saved_figure(path: Path, size: tuple[float, float] = (8, 7)) -> Iterator[Figure]:
    """Yield a figure in the CMS style, then write it atomically in the format of the path's suffix."""
    with matplotlib.style.context(_STYLE):
        figure = Figure(figsize=size, layout="constrained")
        yield figure
        with atomic_path(path) as scratch:
            figure.savefig(scratch, dpi=100)


class _ShownFigure(Figure):
    """A notebook shows it without pyplot."""

    def _repr_png_(self) -> bytes:
        with matplotlib.style.context(_STYLE):
            self.savefig(image := io.BytesIO(), format="png", dpi=80)
        return image.getvalue()


def check_figure_path(path: Path) -> None:
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise UserError(f"{path}: a plot's name must end in its format, such as .png, .pdf or .svg.")


def drawn(
    draw: Callable[[Figure], object], path: Path | str | None, size: tuple[float, float] = (8, 7)
) -> Figure:
    """A figure for a notebook, which is also saved if there is a `path`."""
    with matplotlib.style.context(_STYLE):
        figure = _ShownFigure(figsize=size, layout="constrained")
        draw(figure)
        if path is not None:
            check_figure_path(Path(path))
            with atomic_path(Path(path)) as scratch:
                figure.savefig(scratch, dpi=100)
    return figure
