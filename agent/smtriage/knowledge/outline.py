"""Markdown, split at its headings."""

from dataclasses import dataclass, field

from markdown_it import MarkdownIt


@dataclass
class Section:
    title: str
    line: int
    end_line: int = 0
    paragraphs: list[str] = field(default_factory=list)
    items: list[str] = field(default_factory=list)  # of lists
    blocks: list[str] = field(default_factory=list)  # fenced or indented


def outline(text: str) -> list[Section]:
    """The first section is what stands before any heading."""
    sections, previous = [Section("", 1)], ""
    for token in MarkdownIt().disable("inline").parse(text):
        if previous == "heading_open" and token.map:
            sections[-1].end_line = token.map[0]
            sections.append(Section(token.content, token.map[0] + 1))
        elif token.type == "inline":
            (sections[-1].items if token.level > 2 else sections[-1].paragraphs).append(token.content)
        elif token.type in ("fence", "code_block"):
            sections[-1].blocks.append(token.content)
        previous = token.type
    sections[-1].end_line = text.count("\n") + 1
    return sections
