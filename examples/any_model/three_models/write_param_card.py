"""MadGraph runs this for the card of default values."""

from pathlib import Path

import parameters  # noqa: F401
from object_library import all_parameters

lines = []
for parameter in sorted((p for p in all_parameters if p.nature == "external"), key=lambda p: p.lhablock):
    row = f"{parameter.lhacode[0]} {parameter.value:e} # {parameter.name}"
    if parameter.lhablock == "DECAY":
        lines.append(f"DECAY {row}")
    else:
        heading = f"BLOCK {parameter.lhablock}"
        lines += [heading] * (heading not in lines) + [f"  {row}"]
Path("param_card.dat").write_text("\n".join(lines) + "\n")
