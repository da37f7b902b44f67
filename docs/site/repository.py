"""A MkDocs hook that brings in what the manual links to outside docs/, so that one link serves a clone and the site.

The README is the front page, and each source file that a page links to gets a page that lists it.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
PAGES = {"README.md": "index.md", "examples/README.md": "examples.md"}
LANGUAGES = {".py": "python", ".c": "c", ".h": "c", ".cpp": "cpp", ".hpp": "cpp", ".rs": "rust"}
# Code is matched too, so that what looks like a link in it is passed over.
LINK = re.compile(r"(?s:^```.*?^```)|`[^`\n]*`|\]\((?P<path>[^):#\s]+)(?P<anchor>#[^)]*)?\)", re.MULTILINE)


def in_repository(uri: str) -> str:
    return next((path for path, page in PAGES.items() if page == uri), f"docs/{uri}")


def in_site(path: str) -> str:
    if path.startswith("docs/") and Path(path).suffix not in LANGUAGES:
        return path.removeprefix("docs/")
    return PAGES.get(path, f"source/{path.lstrip('.')}.md")


def target(link: re.Match[str], uri: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(in_repository(uri)), link["path"]))


def listing(path: Path) -> str:
    """A page for a file, or for those of a folder. Code would crowd the manual out of a search."""
    page = f"---\nsearch:\n  exclude: true\nhide: [toc]\n---\n# {path.relative_to(ROOT).as_posix()}\n"
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.is_file() and (file == path or file.suffix in {*LANGUAGES, ".txt"} or file.name == "Makefile"):
            page += "" if file == path else f"\n## {file.name}\n"
            page += f"\n````{LANGUAGES.get(file.suffix, 'text')}\n{file.read_text('utf-8')}````\n"
    return page


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path, uri in PAGES.items():
        files.append(File.generated(config, uri, abs_src_path=str(ROOT / path)))
    links = [
        (link, page.src_uri) for page in files.documentation_pages() for link in LINK.finditer(page.content_string)
    ]
    for path in sorted({target(link, uri) for link, uri in links if link["path"]}):
        # A link to a file that is missing gets no page, and so fails the build.
        if (uri := in_site(path)).startswith("source/") and (ROOT / path).exists():
            files.append(File.generated(config, uri, content=listing(ROOT / path), inclusion=InclusionLevel.NOT_IN_NAV))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    uri = page.file.src_uri

    def moved(link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        return (
            f"]({posixpath.relpath(in_site(target(link, uri)), posixpath.dirname(uri) or '.')}{link['anchor'] or ''})"
        )

    return markdown if uri.startswith("source/") else LINK.sub(moved, markdown)
