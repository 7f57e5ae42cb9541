"""Build the manual's site. A broken link is an error.

python scripts/manual/build.py [FOLDER]      writes FOLDER/site, by default build/manual/site
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from commands import command_reference

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DOCS = ROOT / "docs"
LINK = re.compile(r"\[([^\]\n]*)\]\((?!https?:|#)([^)\s]+)\)")


def navigation(readme):
    """The README's table of pages. A folder's index brings the pages beside it."""
    sections = [{"Home": "index.md"}]
    for topic, links in re.findall(
        r"^\| (.+?) \| (\[.*) \|$", readme.partition("## Manual")[2], re.MULTILINE
    ):
        pages = []
        for title, target in LINK.findall(links):
            page, title = Path(target).relative_to("docs"), title[0].upper() + title[1:]
            beside = sorted(set((DOCS / page.parent).glob("*.md")) - {DOCS / page})
            members = [str(page), *(str(path.relative_to(DOCS)) for path in beside)]
            pages.append({title: members if page.name in ("index.md", "README.md") else str(page)})
        sections.append({topic: pages})
    return sections


def for_the_site(text, folder):
    """The site holds docs/ alone, so a link to another file of the repository becomes that file's path."""

    def relink(link):
        path, mark, anchor = link[2].partition("#")
        target = (folder / path).resolve()
        if target.is_relative_to(DOCS):
            return f"[{link[1]}]({target.relative_to(DOCS)}{mark}{anchor})" if folder == ROOT else link[0]
        return f"{link[1]} (`{target.relative_to(ROOT)}`)" if target.exists() else link[0]

    return LINK.sub(relink, text)


def build(out):
    pages = out / "pages"
    shutil.rmtree(pages, ignore_errors=True)
    shutil.copytree(DOCS, pages)
    for page in DOCS.rglob("*.md"):
        (pages / page.relative_to(DOCS)).write_text(for_the_site(page.read_text(), page.parent))
    readme = (ROOT / "README.md").read_text()
    (pages / "index.md").write_text(for_the_site(readme, ROOT))
    with (pages / "reference" / "commands.md").open("a") as page:
        page.write(command_reference())
    shutil.copy(HERE / "examples.py", out)
    settings = out / "mkdocs.yml"
    settings.write_text(f"{(HERE / 'site.yml').read_text()}nav: {json.dumps(navigation(readme))}\n")
    command = [sys.executable, "-m", "zensical", "build", "--strict", "--clean", "--config-file", settings]
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(build(Path(sys.argv[1] if sys.argv[1:] else ROOT / "build" / "manual").resolve()))
