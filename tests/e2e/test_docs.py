"""The docs point only at what exists."""

import re

import pytest
from support.product import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md")]
SOURCE_PATH = re.compile(r"`((?:app|base|guest|llm|mk|sandbox|scripts|webhooks)/[\w./-]+)`")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
    assert [path for path in SOURCE_PATH.findall(text) if not (ROOT / path).exists()] == []
