"""Records that are written on one line: `{"gpu": "H100", "arch": "sm_90"}` and `Gpu(name="H100", sm=90)`."""

import re

from smtriage.claims.runs import MAX_DEPTH, Block, Run

STRING = r"""\"(?:[^"\\\n]|\\.){0,2000}+"|(?<!\w)'(?:[^'\\\n]|\\.){0,2000}+'"""

_HAS_FIELDS = re.compile(r"""[{(,]\s*["']?[\w. -]{1,40}["']?\s*(?::(?!:)|=(?!=))""")
_MARKS = re.compile(rf"{STRING}|(?P<mark>[(){{}}\[\],])")
# Brackets that hold a plain value, such as a list of names or (10, 3), stay whole.
_PLAIN_VALUE = re.compile(r"[(\[{][^(){}\[\]:=]{0,500}[)\]}]")


def split_brackets(line: Run) -> tuple[Block, Block]:
    """The line as a block, and the innermost block that it leaves open for the lines below."""
    if not _HAS_FIELDS.search(line.text):
        return (block := Block(line)), block
    open_blocks = [root := Block.group()]
    start = plain_until = 0
    for match in _MARKS.finditer(line.text):
        mark = match["mark"]
        if not mark or match.start() < plain_until or (mark not in "({[" and len(open_blocks) == 1):
            continue
        if plain := _PLAIN_VALUE.match(line.text, match.start()):
            plain_until = plain.end()
            continue
        piece, start = Block(line.cut(start, match.start())), match.end()
        open_blocks[-1].children.append(piece)
        if mark in "({[" and len(open_blocks) < MAX_DEPTH:
            open_blocks.append(piece)
        elif mark in ")}]":
            open_blocks.pop()
    if line.text[start:].strip(" ,;"):
        open_blocks[-1].children.append(Block(line.cut(start)))
    head = root.children[0] if len(root.children) == 1 else root
    return head, open_blocks[-1] if len(open_blocks) > 1 else head
