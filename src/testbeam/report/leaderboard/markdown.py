"""A solver's Markdown as HTML. Its own tags stay text, and it can neither link to nor load anything."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_LONGEST_RENDERED = 200_000
_HEADING_LEVELS_ABOVE = 2


def render_markdown(text: str) -> Markup:
    if len(text) > _LONGEST_RENDERED:
        return Markup("<pre>{}</pre>").format(text)
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + _HEADING_LEVELS_ABOVE, 6)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # One long address, cited again and again, would make a page of gigabytes.
    parser.disable("reference")
    parser.add_render_rule("table_open", lambda *_: '<div class="scroll"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    parser.add_render_rule("link_open", lambda *_: "")
    parser.add_render_rule("link_close", _address)
    parser.add_render_rule("image", _image)
    return parser


def _address(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
    link = next(tokens[n] for n in range(index, -1, -1) if tokens[n].type == "link_open")
    return "" if link.markup == "autolink" else f" ({escape(link.attrs['href'])})"


def _image(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return str(escape(f"[image: {tokens[index].content} {tokens[index].attrs['src']}]"))
