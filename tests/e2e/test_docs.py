"""Links in the manual, and the paths by which code and configs cite it, lead somewhere."""

import re

from harness.common import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Installed copies of 0.1.0's configs, alerts, messages and examples cite these for good.
CITED_BY_RELEASES = [
    "audio.md",
    "browser.md",
    "configuration.md",
    "kafka.md#a-gap-in-the-log",
    "nodes.md",
    "runbook.md",
    "tcp.md",
    "trackers.md",
]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def exists(folder, link):
    path, _, fragment = link.partition("#")
    target = folder / path
    if not fragment:
        return target.exists()
    if not target.is_file():
        return False
    return fragment in map(anchor, re.findall(r"^#+ (.*)", prose(target), re.MULTILINE))


def citations(file):
    """Paths such as docs/runbook.md#seqddown. '"A heading" in docs/page.md' cites that heading."""
    text = file.read_text(errors="replace")
    yield from re.findall(r"\bdocs/[\w/-]+\.\w+(?:#[\w-]+)?", text)
    for heading, path in re.findall(r'"([\w ]+)\\?" in (docs/[\w/-]+\.md)', text):
        yield f"{path}#{anchor(heading)}"


def test_every_relative_link_and_anchor_exists():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert found
    broken = [
        f"{page.name}: {link}"
        for page, link in found
        if not exists(page.parent, page.name + link if link.startswith("#") else link)
    ]
    assert broken == []


def test_every_file_that_the_manual_names_exists():
    pattern = r"`((?:src|tests|deploy|config|proto)/[\w./-]+)[` ]"
    found = [(page, path) for page in PAGES for path in re.findall(pattern, prose(page))]
    assert found
    assert [f"{page.name}: {path}" for page, path in found if not (ROOT / path).exists()] == []


def test_every_page_that_code_and_configs_cite_exists():
    folders = ["src", "proto", "deploy", "config", "docs/examples"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    found = [(file, path) for file in files for path in citations(file)]
    assert found
    assert [f"{file}: {path}" for file, path in found if not exists(ROOT, path)] == []


def test_the_pages_that_releases_cite_are_still_there():
    assert [path for path in CITED_BY_RELEASES if not exists(ROOT / "docs", path)] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {(index.parent / link).resolve() for link in links(index)} | {index}
    moved = {page for page in PAGES if page.read_text().startswith("This page has moved")}
    assert set(PAGES) - listed - moved == set()
