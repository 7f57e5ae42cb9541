"""Delete text, curves and pictures from a PDF's drawing commands. Nothing is merely painted over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pikepdf
from pikepdf import Matrix, Rectangle

Colour = Sequence[float]

_SHOW_TEXT = {"Tj", "TJ"}
_BUILD_PATH = {"m", "l", "c", "v", "y", "h", "re"}
_END_PATH = {"S", "s", "f", "F", "f*", "B", "B*", "b", "b*", "n"}
_CLIP = {"W", "W*"}
_HEADER_FROM = 0.88  # of the page's height
_LABEL_POINTS = 12  # how far a figure's labels reach above its frame
_STROKE = {"S", "s"}
_SET_STROKE_COLOUR = {"G", "RG", "K", "SC", "SCN"}
_COLOUR_TOLERANCE = 0.01
# A legend's sample of a curve is a move and one line.
_LEGEND_COMMANDS = 2
# ROOT may begin a curve with a closed dot on its first point. That goes too, but is not a curve.
_DOT_COMMANDS = 3


@dataclass(frozen=True)
class _State:
    transform: Matrix
    stroke: Colour = ()


class Eraser:
    """Removes text that starts in one of `boxes` (in page coordinates) and curves in one of `colours`."""

    def __init__(self, boxes: Sequence[Rectangle], colours: Sequence[Colour]) -> None:
        self._boxes = boxes
        self._colours = colours
        self.curves_removed = 0

    def erase(self, pdf: pikepdf.Pdf, page: pikepdf.Page) -> None:
        page.obj.Contents = pdf.make_stream(self._rewritten(page.obj, _State(Matrix()), frozenset()))

    def _rewritten(self, owner: pikepdf.Object, state: _State, outer_forms: frozenset[object]) -> bytes:
        kept: list[Any] = []
        path_length = 0
        for command, current, (x, y) in _with_state(pikepdf.parse_content_stream(owner), state):
            operator = str(command.operator)
            if operator in _STROKE and path_length > _LEGEND_COMMANDS and self._is_signal(current.stroke):
                del kept[-path_length:]
                self.curves_removed += path_length > _DOT_COMMANDS
            elif operator not in _SHOW_TEXT or not self._is_in_a_box(x, y):
                kept.append(command)
            if operator == "Do":
                self._enter(owner.Resources.XObject[command.operands[0]], current, outer_forms)
            path_length = path_length + 1 if operator in _BUILD_PATH else 0
        return pikepdf.unparse_content_stream(kept)

    def _enter(self, form: pikepdf.Object, state: _State, outer_forms: frozenset[object]) -> None:
        """pdfTeX keeps each figure in a form, with drawing commands of its own."""
        if form.get("/Subtype") == "/Form" and form.objgen not in outer_forms:
            placement = Matrix(form.Matrix) if "/Matrix" in form else Matrix()
            inside = replace(state, transform=placement @ state.transform)
            form.write(self._rewritten(form, inside, outer_forms | {form.objgen}))

    def _is_signal(self, stroke: Colour) -> bool:
        return len(stroke) == 3 and any(
            all(abs(a - b) < _COLOUR_TOLERANCE for a, b in zip(stroke, colour, strict=True))
            for colour in self._colours
        )

    def _is_in_a_box(self, x: float, y: float) -> bool:
        return any(box.llx <= x <= box.urx and box.lly <= y <= box.ury for box in self._boxes)


def erase_pictures(pdf: pikepdf.Pdf, page: pikepdf.Page, place: Rectangle) -> int:
    """Remove the forms and images whose middle lies in `place`, and count them."""

    def is_inside(name: pikepdf.Object, state: _State) -> bool:
        picture = page.Resources.XObject[str(name)]
        box = Rectangle(*map(float, picture.BBox.as_list() if "/BBox" in picture else (0, 0, 1, 1)))
        placement = (Matrix(picture.Matrix) if "/Matrix" in picture else Matrix()) @ state.transform
        _, height = placement.transform(((box.llx + box.urx) / 2, (box.lly + box.ury) / 2))
        return place.lly <= height <= place.ury

    commands = pikepdf.parse_content_stream(page)
    kept = [
        command
        for command, state, _ in _with_state(commands, _State(Matrix()))
        if str(command.operator) != "Do" or not is_inside(command.operands[0], state)
    ]
    page.obj.Contents = pdf.make_stream(pikepdf.unparse_content_stream(kept))
    return len(commands) - len(kept)


def erase_drawing(pdf: pikepdf.Pdf, page: pikepdf.Page, place: Rectangle) -> int:
    """For a figure that a re-saved file draws on the page itself: remove the paths in `place`, with the text
    beside them, and count the commands. The rule under a page's header is no part of it."""
    commands = list(_with_state(pikepdf.parse_content_stream(page), _State(Matrix())))
    heights: list[float | None] = [None] * len(commands)
    first = None
    for index, (command, state, (_, line)) in enumerate(commands):
        operator = str(command.operator)
        if operator in _BUILD_PATH and first is None:
            across, up = map(float, command.operands[:2])
            first, start = index, state.transform.transform((across, up))[1]
        elif operator in _END_PATH and first is not None:
            is_clip = any(str(each.operator) in _CLIP for each, _, _ in commands[first:index])
            heights[first : index + 1] = [None if is_clip else start] * (index + 1 - first)
            first = None
        elif operator in _SHOW_TEXT:
            heights[index] = line
    below_header = min(place.ury, _HEADER_FROM * float(page.mediabox[3]))
    drawn = [
        height
        for (command, _, _), height in zip(commands, heights, strict=True)
        if str(command.operator) in _BUILD_PATH and height is not None and place.lly < height < below_header
    ]
    top = min(max(drawn, default=0) + _LABEL_POINTS, below_header)
    kept = [
        each
        for (each, _, _), y in zip(commands, heights, strict=True)
        if y is None or not place.lly < y < top
    ]
    page.obj.Contents = pdf.make_stream(pikepdf.unparse_content_stream(kept))
    return len(commands) - len(kept)


def _with_state(commands: Sequence[Any], state: _State) -> Iterator[tuple[Any, _State, tuple[float, float]]]:
    """Each command with the graphics state, and the point on the page where the line of text starts."""
    saved: list[_State] = []
    line = Matrix()
    for command in commands:
        operator, operands = str(command.operator), command.operands
        if operator == "q":
            saved.append(state)
        elif operator == "Q" and saved:
            state = saved.pop()
        elif operator == "cm":
            state = replace(state, transform=Matrix(*map(float, operands)) @ state.transform)
        elif operator in _SET_STROKE_COLOUR:
            state = replace(state, stroke=[float(x) for x in operands if not isinstance(x, pikepdf.Name)])
        elif operator == "BT":
            line = Matrix()
        elif operator == "Tm":
            line = Matrix(*map(float, operands))
        elif operator in ("Td", "TD"):
            line = Matrix(1, 0, 0, 1, *map(float, operands)) @ line
        yield command, state, state.transform.transform((line.e, line.f))


def add_footnote(page: pikepdf.Page, text: str) -> None:
    """Write a line of plain ASCII, without brackets, in the bottom margin."""
    font = pikepdf.Dictionary(
        Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
    )
    name = page.add_resource(font, pikepdf.Name.Font, pikepdf.Name("/TestbeamNote"))
    page.contents_add(b"q\n", prepend=True)
    page.contents_add(f"\nQ BT {name} 9 Tf 72 40 Td ({text}) Tj ET\n".encode("ascii"))
