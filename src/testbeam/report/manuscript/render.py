"""Fill a Jinja template whose delimiters suit LaTeX, and in which every value is escaped."""

import re
import traceback
from collections.abc import Mapping
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from testbeam.errors import UserError
from testbeam.files import read_text
from testbeam.report.manuscript import latex, wording

TEMPLATES = Path(__file__).with_name("templates")
DEFAULT_TEMPLATE = TEMPLATES / "manuscript.tex.j2"
_BUILT_IN = "testbeam/"
# OGAS's fields and statements, and Jinja's usual ones. Quoted words, as in << deux mots >>, are neither.
_OTHER_FIELD = re.compile(
    r"""<<-? *(?:[\w.\[\]'"]+|[^<>|(_]*[|(_][^<>]*) *-?>>"""
    r"|<%.*?%>"
    r"|\{\{ [\w.]+ (?:\|[^{}]*)?\}\}"
)
_LATEX_COMMENT = re.compile(r"^\s*%.*|\s%(?!>).*")


def render(template: Path, context: Mapping[str, object]) -> str:
    loaded: set[str] = set()

    def load(name: str) -> tuple[str, str, None]:
        path = (
            TEMPLATES / name.removeprefix(_BUILT_IN) if name.startswith(_BUILT_IN) else template.parent / name
        )
        loaded.add(str(path))
        text = read_text(path)
        _refuse_other_delimiters(text, path)
        return text, str(path), None

    try:
        return _environment(jinja2.FunctionLoader(load)).get_template(template.name).render(context)
    except jinja2.TemplateSyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in loaded]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else template
        raise UserError(f"{place}: {error}. Check the template against the result files.") from None


def _refuse_other_delimiters(text: str, path: Path) -> None:
    """They would be printed as they stand."""
    for number, line in enumerate(text.split("\n"), start=1):
        if field := _OTHER_FIELD.search(_LATEX_COMMENT.sub("", line)[:2000]):
            raise UserError(
                f"{path}, line {number}: the field {field[0]} would not be filled. Write \\VAR{{ value }} "
                f"and "
                "\\BLOCK{ statement }, with the variables of docs/manuscript.md."
            )


def _environment(loader: jinja2.BaseLoader) -> jinja2.Environment:
    environment = SandboxedEnvironment(
        loader=loader,
        block_start_string=r"\BLOCK{",
        block_end_string="}",
        variable_start_string=r"\VAR{",
        variable_end_string="}",
        comment_start_string=r"\COMMENT{",
        comment_end_string="}",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        finalize=latex.escape,
    )
    environment.filters |= {
        "number": latex.number,
        "percent": latex.percent,
        "pm": latex.plus_minus,
        "interval": latex.interval,
        "tex": latex.Tex,
        "measure_name": wording.measure_name,
        "task_name": wording.task_name,
        "search_name": wording.SEARCHES.get,
    }
    return environment
