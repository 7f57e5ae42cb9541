"""Results as arrays, data frames, and tables in a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbeam.errors import UserError


class Tabular:
    """A result that is a list of rows with the same keys."""

    def rows(self) -> Sequence[Mapping[str, Any]]:
        raise NotImplementedError

    def caption(self) -> Iterable[str]:
        """The lines that stand above the table."""
        raise NotImplementedError

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The table, as one array for each column. A number that is missing is NaN."""
        rows = self.rows()
        return {
            key: np.array([np.nan if row[key] is None else row[key] for row in rows])
            for key in (rows[0] if rows else ())
        }

    def to_frame(self) -> Any:
        """The table, as a pandas data frame."""
        return data_frame(self.to_arrays())

    def _repr_html_(self) -> str:
        rows = self.rows()
        head = "".join(f"<th>{escape(key)}</th>" for key in (rows[0] if rows else ()))
        body = "".join(f"<tr>{''.join(map(_cell, row.values()))}</tr>" for row in rows)
        caption = "<br>".join(map(escape, self.caption()))
        # The classes keep MathJax from reading a user's names as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{caption}</p>'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        )


def data_frame(columns: Mapping[str, Any]) -> Any:
    try:
        return import_module("pandas").DataFrame(columns)
    except ImportError:
        raise UserError("A data frame needs pandas: pip install pandas. `to_arrays` works without.") from None


def _cell(value: object) -> str:
    text = "–" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return f"<td>{escape(text)}</td>"
