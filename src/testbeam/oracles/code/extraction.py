"""Finds the code in a model's reply. Nothing here runs it."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator

MAX_SOURCE_CHARACTERS = 1 << 20
_FENCES = ("```", "~~~")
_OPENING_FENCE = re.compile(r"^[ \t]*+(?:`{3,}+|~{3,}+)[^`]*+$|```(?i:py|python3?)[ \t]*+$")
_CODE_START = re.compile(r"^(?:def |class |import |from \S+ import |@\w|\w+ = )", re.MULTILINE)
_PROSE = re.compile(r"^(?:```|(?:[-*>] |\d\. )?\**+[A-Z][a-z']*+(?:[,.:!*]| [A-Za-z`]))", re.MULTILINE)
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


def extract_code(reply: str, entrypoint: str) -> str:
    """The reply itself if it is Python. Else its last fenced block that defines the entrypoint,
    after any other blocks that only import or define things.

    Args:
        reply: A model's answer.
        entrypoint: The name of the function that was asked for.

    Returns:
        Python source.

    Examples:
        >>> extract_code("def f(x): return x", "f").strip()
        'def f(x): return x'
    """
    reply = reply.replace("\r\n", "\n")
    if _parse(reply):
        return reply
    blocks = [(block, _parse(block)) for block in _fenced_blocks(reply)]
    defining = [block for block, tree in blocks if tree and _defines(tree, entrypoint)]
    # A block that does not parse is still the candidate: its syntax error is the verdict.
    defining = defining or [block for block, tree in blocks if not tree and f"def {entrypoint}" in block]
    if not defining:
        return blocks[0][0] if blocks and f"def {entrypoint}" not in reply else _without_prose(reply)
    helpers = [block for block, tree in blocks if tree and _only_helps(tree, entrypoint)]
    # A `from __future__` import must stay first.
    return "\n".join(sorted([*helpers, defining[-1]], key=lambda block: "from __future__" not in block))


def without_unfinished_line(code: str) -> str:
    """For a reply that the token limit cut after the function, say in an example of its use."""
    before, _, last = code.rstrip().rpartition("\n")
    return before + "\n" if before and not last[0].isspace() and not _parse(code) and _parse(before) else code


def _parse(source: str) -> ast.Module | None:
    parsed = _parse_or_error(source)
    return parsed if isinstance(parsed, ast.Module) else None


def _parse_or_error(source: str) -> ast.Module | SyntaxError | None:
    if len(source) > MAX_SOURCE_CHARACTERS:
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except SyntaxError as error:
            return error
        except (ValueError, RecursionError, MemoryError):
            return None


def _fenced_blocks(reply: str) -> Iterator[str]:
    """A block that the token limit left open runs to the end. A fence within a docstring closes nothing."""
    lines: list[str] | None = None
    deepest_fence = 0
    for line in [*reply.split("\n"), "```"]:
        indent, text = len(line) - len(line.lstrip()), line.strip()
        if lines is None:
            lines, deepest_fence = [] if _OPENING_FENCE.search(line) else None, indent + 3
        elif text.endswith(_FENCES) and not (text in _FENCES and indent > deepest_fence):
            if block := textwrap.dedent("\n".join([*lines, line.rstrip().rstrip("`~")])).strip("\n"):
                yield block + "\n"
            lines = None
        else:
            lines.append(line)


def _defines(tree: ast.Module, name: str) -> bool:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            return True
        if isinstance(node, ast.Assign) and any(getattr(to, "id", None) == name for to in node.targets):
            return True
    return False


def _only_helps(tree: ast.Module, entrypoint: str) -> bool:
    """Whether a block holds just imports, definitions and constants, rather than an example of use."""

    def is_constant(node: ast.stmt) -> bool:
        parts = list(ast.walk(node))
        reads = any(isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load) for part in parts)
        return isinstance(node, ast.Assign) and not reads

    imported = {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    if entrypoint in imported or _defines(tree, entrypoint):
        return False
    return all(isinstance(node, _DEFINITIONS) or is_constant(node) for node in tree.body)


def _without_prose(reply: str) -> str:
    """Unfenced code without the sentences before and after it. Broken Python is never trimmed away."""
    start = _CODE_START.search(reply)
    code = reply[start.start() :] if start and _PROSE.search(reply, 0, start.start()) else reply
    code = textwrap.dedent(code)
    error = _parse_or_error(code)
    lines = code.split("\n")
    if isinstance(error, SyntaxError) and 1 < (line := error.lineno or 0) <= len(lines):
        before = "\n".join(lines[: line - 1]).rstrip() + "\n"
        if _PROSE.match(lines[line - 1]) and _parse(before):
            return before
    return code
