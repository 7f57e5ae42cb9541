"""Which documents a text names: by file name, by arXiv number, or by their experiment."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from testbeam.errors import UserError
from testbeam.retrieval.chunks import Chunk

_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_ARXIV_STAMP = re.compile(r"arXiv:(\d{4}\.\d{4,5})v\d")
_COLLABORATION = re.compile(r"\bThe (\w+) Collaboration")
_LEADING_ACRONYM = re.compile(r"([A-Z]{2,}[a-z]?)[-_ ].*\d")
_LONGEST_NAME = 8  # In tokens.


class DocumentNames:
    """Letter case and punctuation do not matter: "sus 16 046" names CMS-SUS-16-046.pdf."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self._paths = sorted({chunk.path for chunk in chunks})
        self._papers: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._experiments: dict[str, set[str]] = defaultdict(set)
        for path, name in {chunk.path: chunk.source_name for chunk in chunks}.items():
            for short_form in _short_forms(_tokens(name)):
                self._papers[short_form].add(path)
            if acronym := _LEADING_ACRONYM.match(name):
                self._experiments[acronym[1].casefold()].add(path)
        for chunk in (chunk for chunk in chunks if chunk.page == 1):
            for number in _ARXIV_STAMP.findall(chunk.text):
                self._papers[_tokens(number)].add(chunk.path)
            for experiment in _COLLABORATION.findall(chunk.text):
                self._experiments[experiment.casefold()].add(chunk.path)

    def papers_in(self, text: str) -> set[str]:
        tokens = _tokens(text)
        runs = (tokens[at : at + size] for at in range(len(tokens)) for size in range(2, _LONGEST_NAME + 1))
        return {path for run in runs for path in self._papers.get(run, ())}

    def experiments_in(self, text: str) -> set[str]:
        return {path for token in _tokens(text) for path in self._experiments.get(token, ())}

    def find(self, paper: str) -> set[str]:
        """The documents that a user means by a path, a part of one, or an arXiv number."""
        if paper in self._paths:
            return {paper}
        part = paper.strip().casefold()
        found = {path for path in self._paths if part and part in path.casefold()} or self.papers_in(paper)
        if not found:
            some = ", ".join(self._paths[:20]) + ", ..." * (len(self._paths) > 20)
            raise UserError(f"No document of the index matches {paper!r}. It holds: {some}")
        return found


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.casefold()))


def _short_forms(name: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """A name counts only with a number in it: "jets" in a question does not mean jets.md."""
    if len(name) > 2 and name[-2] == "v":  # arXiv's version, as in 1207.7235v2
        name = name[:-2]
    for start in range(len(name)):
        rest = name[start:]
        if any(map(str.isdecimal, rest)) and (not start or (len(rest) > 2 and rest[0].isalpha())):
            yield rest
