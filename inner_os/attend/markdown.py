"""Markdown as blocks of plain text, each with the headings and lead-ins that it stands under."""

from __future__ import annotations

import re
from collections.abc import Iterator

from attrs import frozen
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# Indentation, backslashes and <names> are more often meant as they are typed.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["code", "escape", "entity", "reference"])
_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.{0,4000}?-->")
_LONE_TAG = re.compile(r"(?m)^[ \t]*<(/?)([\w-]+)[^<>\n]*>[ \t]*$")
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console")
# A long line was wrapped, unless the next plainly starts a rule. A short one was ended on purpose.
_WRAPPED = re.compile(
    r"(?m)^(.{50,})\n(?!(?:Do|Don.t|Never|No|Only|Always|Keep|Done|Stop)\b|\w+: )"
)
_LISTS = ("bullet_list", "ordered_list")
_MARKS = re.compile("[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff]+ *")
_BAN_MARK = re.compile("^[\u274c\u26d4\u2717\u2718\U0001f6ab]\ufe0f? *")


@frozen
class Block:
    """`above` runs from the outermost. A block that `leads` is above those that follow it."""

    text: str
    above: tuple[str, ...] = ()
    leads: bool = False
    # Code or data: nothing in it is an instruction.
    verbatim: bool = False
    # Whether a cross or a stop sign stood before it.
    crossed: bool = False


def blocks(text: str) -> Iterator[Block]:
    # A prompt's <rules> tag is a heading by another name.
    text = _LONE_TAG.sub(
        lambda tag: f"\n###### {'' if tag[1] else tag[2].replace('_', ' ')}\n",
        _COMMENT.sub("", text),
    )
    text = re.sub(r"(?m)^([ \t]*)\u2022", r"\1-", text)
    # People end a list without the blank line that Markdown wants.
    text = re.sub(r"(?m)^([ \t]*(?:[-*+]|\d+[.)]) .*\n)(?=[A-Z]|\*\*)", r"\1\n", text)
    return _blocks(SyntaxTreeNode(_PARSER.parse(text)).children, ())


def _blocks(nodes: list[SyntaxTreeNode], outer: tuple[str, ...]) -> Iterator[Block]:
    headings: dict[str, str] = {}
    lead: tuple[str, ...] = ()
    for node in nodes:
        if node.type == "heading":
            headings = {tag: text for tag, text in headings.items() if tag < node.tag}
        above = (*outer, *filter(None, headings.values()))
        if node.type in ("heading", "paragraph"):
            text, following = _inline(node.children[0]), node.next_sibling
            text = _WRAPPED.sub(r"\1 ", text)
            crossed = bool(_BAN_MARK.match(text))
            text = _MARKS.sub("", re.sub(r"^\[[ xX]\] ", "", text)).strip()
            introduces = following is not None and following.type in (*_LISTS, "fence")
            leads = node.type == "heading" or (introduces and not text.endswith((".", "!")))
            yield Block(text.rstrip(": ") if leads else text, above, leads, crossed=crossed)
            lead = (text.rstrip(": "),) if leads and node.type == "paragraph" else ()
            headings |= {node.tag: text.rstrip(": ")} if node.type == "heading" else {}
        elif node.type == "fence":
            yield from _fenced(node, (*above, *lead))
        elif node.type == "table":
            header, *rows = (
                ": ".join(_inline(cell.children[0]) for cell in row.children)
                for part in node.children
                for row in part.children
            )
            yield from (Block(row, (*above, header)) for row in rows)
        else:
            yield from _blocks(node.children, (*above, *lead))


def _fenced(node: SyntaxTreeNode, above: tuple[str, ...]) -> Iterator[Block]:
    """Each command as if it stood in backticks in a list."""
    lines = [line.strip() for line in node.content.replace("\\\n", " ").splitlines()]
    prompted = [line[2:] for line in lines if line.startswith("$ ")]
    commands = [
        line if re.search("['\"]", line.partition(" #")[0]) else line.partition(" #")[0].strip()
        for line in prompted or lines
        if line and not line.startswith("#")
    ]
    is_script = re.search(r"(?m)`|<<|^\s*(?:if|for|while|case) |[{(|&]\s*$", node.content)
    if node.info.strip().lower() not in _SHELLS or is_script:
        yield Block(node.content.strip(), above, verbatim=True)
        return
    if any(re.match(r"(?:cd|export|source|\.) |\w+=\S*$", command) for command in commands):
        # The later ones depend on the earlier.
        commands = [" && ".join(commands)] if "#" not in "".join(commands) else commands
    yield from (Block(f"`{command}`", above) for command in commands)


def _inline(node: SyntaxTreeNode) -> str:
    if node.type == "code_inline":
        return f"`{node.content}`"
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    inner = "".join(map(_inline, node.children)) if node.children else node.content
    if node.type == "s" or (node.type in ("em", "strong") and _is_part_of_a_path(node, inner)):
        return f"{node.markup}{inner}{node.markup}"
    return inner


def _is_part_of_a_path(node: SyntaxTreeNode, inner: str) -> bool:
    """To Markdown, __init__.py and src/**/a, b/**/c have emphasis in them."""
    before, after = (n.content if n else "" for n in (node.previous_sibling, node.next_sibling))
    dunder = (
        node.markup == "__" and re.fullmatch(r"[a-z]+", inner) and inner not in ("not", "never")
    )
    touches = re.search(r"[\w/.]$", before) or re.match(r"[\w/]|\.\w", after)
    return bool(dunder or touches)
