"""Shows a docstring's example as code, also where no "Examples:" heading stands above it."""

import re

import griffe

_BARE_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = _BARE_EXAMPLE.sub(r"\n```pycon\n\g<0>\n```", obj.docstring.value)
