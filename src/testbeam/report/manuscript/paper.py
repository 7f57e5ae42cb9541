"""Write the manuscript, its figures and its bundle into a folder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from testbeam import __version__
from testbeam.errors import UserError
from testbeam.files import write_text
from testbeam.report.manuscript.archive import write_archive
from testbeam.report.manuscript.bundle import BUNDLE, write_bundle
from testbeam.report.manuscript.croissant import FrontMatter
from testbeam.report.manuscript.pdf import compile_pdf
from testbeam.report.manuscript.render import DEFAULT_TEMPLATE, render
from testbeam.report.manuscript.reported import FIGURES, report_on
from testbeam.report.manuscript.results import KINDS, Result

SOURCE = "paper.tex"


def write_paper(
    results: Sequence[Result],
    out: Path,
    *,
    front: FrontMatter | None = None,
    template: Path | None = None,
    pdf: bool = True,
) -> list[Path]:
    """Write the manuscript. A bad result or template leaves `out` as it was.

    Args:
        results: From `find_results`.
        out: The folder to write.
        front: The title and the authors.
        template: A Jinja template in place of the built-in one.
        pdf: Whether to run pdfLaTeX.

    Returns:
        The files written.
    """
    out, front = Path(out), front or FrontMatter()
    if template is not None and template.resolve() == (out / SOURCE).resolve():
        raise UserError(f"{template}: would be overwritten by the manuscript. Rename it, or change --out.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as scratch:
        staged = Path(scratch)
        reported = report_on(results, staged)
        context = {
            "title": front.title,
            "authors": front.authors,
            "version": __version__,
            "results": reported,
            "limitations": list(dict.fromkeys(text for result in reported for text in result.limitations)),
            **{kind: [result for result in reported if result.kind == kind] for kind in KINDS},
        }
        write_text(staged / SOURCE, render(template or DEFAULT_TEMPLATE, context))
        write_archive(staged / SOURCE, [out, *([template.parent] if template else [])])
        write_bundle(staged, reported, front)
        written = _publish(staged, out)
    if pdf:
        written.insert(0, compile_pdf(out / SOURCE, template and template.parent))
    return written


def _publish(staged: Path, out: Path) -> list[Path]:
    """Replace what an earlier call wrote, and leave the user's own files alone."""
    patterns = [f"{FIGURES}/{{}}_[0-9]*_*.pdf", f"{BUNDLE}/results/{{}}_[0-9]*.json"]
    stale = [path for kind in KINDS for pattern in patterns for path in out.glob(pattern.format(kind))]
    stale += out.glob(f"{BUNDLE}/data/retrieval_gold*.jsonl")
    for path in [*stale, (out / SOURCE).with_suffix(".pdf")]:
        path.unlink(missing_ok=True)
    written = []
    for path in sorted(staged.rglob("*"), key=lambda path: (len(path.parts), path)):
        target = out / path.relative_to(staged)
        if path.is_dir():
            target.mkdir(exist_ok=True)
        else:
            written.append(path.replace(target))
    return written
