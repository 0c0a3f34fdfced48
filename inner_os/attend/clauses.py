"""Cutting text into sentences, and those into the smallest pieces that might stand alone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from attrs import frozen

from inner_os.attend.markdown import Block, blocks
from inner_os.attend.wording import NEVER, STANDS_ALONE, begins, has, masked, whole

# These qualify what came before, so nothing is cut in front of them.
_QUALIFIES = (
    r"(?:except|excluding|unless|other than|apart from|aside from|besides|save for|outside|beyond"
    r"|with the exception|provided|as long as|(?:but )?only (?:if|when|after|with)|that is"
    r"|a half)\b"
)
# "Except README.md." belongs to the sentence before, and "Except for docs/, leave..." does not.
_AFTERTHOUGHT = (
    rf"(?i:{_QUALIFIES}(?![^\n]{{0,80}}, (?:do|never|leave|every|any|no|all|you|change|touch)))"
)
_SENTENCE_END = re.compile(
    rf"(?:(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<! )[.!?]+(?=\s|$)|;)(?!\s*{_AFTERTHOUGHT})"
    r"|\n(?=[ \t]*(?:[A-Z]|[\w/.* -]+:\s))"
)
_JOINT = re.compile(
    r"(?:(?:,(?!\d{3})|\n|\s[-\u2013]+\s|\u2014|\s\(|(?<=\S)\)(?=[\s,]|$)|:(?=\s)"
    r"|\s(?=(?:and|but|or|nor|then|while|though|although|because|since|so|without|until|with|within"
    r"|in under|in at most|using)\s))\s*)+"
    r"(?:(?P<word>and|but|or|nor|then|while|though|although|so|with|using)\s+)?",
    re.IGNORECASE,
)
# "vendor/ is generated, so don't edit it": a path, a remark on it, and what stands for the path.
_SUBJECT = re.compile(r"(?i)(?:the )?(\S+(?: folder| directory| file)?) (?:is|are|belongs) ")
_PRONOUN = re.compile(r"(?i)\b(touch|edit|modify|change|delete|leave) (?:it|them)\b")
_COURTESY = re.compile(
    r"^(?:(?:please|pls|kindly|also|and|but|then|now|otherwise|however|oh|obviously|of course"
    r"|just(?= do| stay| keep| make| leave| no )|(?:can|could) you(?= please| make sure| ensure)"
    r"|(?:don'?t|do not|never) forget to(?= run| commit| add)"
    r"|whatever you do|above all|(?:important|note|remember|rules?|constraints?|user|human|me):"
    r"|(?:critical|warning|mandatory|required):|(?:you )?(?:must|should)(?= always| run)"
    r"|(?:make sure|ensure|be sure)(?: that)? you|(?:be sure|make sure|remember|try) to(?! not)"
    r"|it(?:'s| is) (?:important|essential|critical) that"
    r"|(?:i|we)(?: want| need|'d like| would like)(?: you to|(?= changes| edits| all| the tests))"
    r"|(?:you|the agent|claude)(?: must| should)(?= only| stay| keep| leave| stop| finish)"
    r"|you(?= )|you(?='ve)|the agent|absolutely|definitely|always)[,:]?(?: |(?='ve)))+"
    r"|(?:,? (?:please|thanks|at all|ever|either|too|as well|for now|whatsoever|this time|yet"
    r"|under any circumstances|for any reason|no matter what|instead|in any way"
    r"|themselves|itself|for this|(?:for|in|as part of|during) this (?:task|run|pr|change|repo\w*"
    r"|project)))+$",
    re.IGNORECASE,
)


# With nobody there to ask, such a ban simply holds.
_UNLESS_ASKED = re.compile(
    r"(?i),? (?:unless (?:(?:i|the user|you are|you're|explicitly|specifically|directly) )*"
    r"(?:ask(?:s|ed)?|request(?:s|ed)?|tells?|told|instructed|approved|says? so)"
    r"(?: (?:you|to|do so|do|for it|it|by the user|explicitly))*"
    r"|without (?:(?:explicit|prior|my|user|being|explicitly) )+"
    r"(?:approval|permission|asked|instructions?|request|discussion)|without discussion)$"
)
# In "do not edit the following files", each item below takes the place of the last words.
_POINTS_DOWN = re.compile(
    r"(?i)\b(touch|edit|modify|change|commit|delete) (?:any of )?(?:the following|these)"
    r"(?: (?:files|paths|folders|directories|or|and))*$"
)
_BAN_HEADING = (
    r"(?:what|things) (?:not to do|to avoid|to never do|(?:you|claude|agents?) (?:must|should) "
    r"(?:not|never) do)"
    r"|don'?ts|never do(?: this| these)?|(?:forbidden|prohibited) actions"
    r"|(?:you must not|do not|don't|never) do (?:any of )?(?:the following|these|this)"
)


@frozen
class Piece:
    start: int
    end: int
    # The word that joins it to the piece before, if one does.
    joint: str


@frozen
class Sentence:
    """`leads_list` is for the last sentence of a block that leads others."""

    text: str
    block: Block
    pieces: list[Piece]
    leads_list: bool = False

    @property
    def lead(self) -> str:
        """The last sentence of the nearest heading or lead-in."""
        return (_split(self.block.above[-1]) or [""])[-1] if self.block.above else ""

    @property
    def heading(self) -> str:
        """The words of the lead that this sentence may complete."""
        if self.block.crossed or is_ban_heading(self.lead):
            return "never"
        pieces = list(_pieces(masked(self.lead)))
        heading = self.lead[pieces[-1].start : pieces[-1].end] if pieces else ""
        return as_opening(heading)

    def quote(self, first: int, last: int) -> str:
        text = self.text[self.pieces[first].start : self.pieces[last].end]
        closed = self.text[self.pieces[last].end :].startswith(")") and " (" in text
        return text + ")" * closed

    def clause(self, first: int, last: int) -> str:
        return tidied(masked(self.quote(first, last)))


def is_ban_heading(text: str) -> bool:
    return bool(whole(_BAN_HEADING, masked(text)))


def as_opening(heading: str) -> str:
    """A lead-in as the start of a sentence that each item below it ends."""
    fronted = whole(rf"(?:files|paths|folders|directories) (?:that )?you ({NEVER} \w+)", heading)
    return fronted[1] if fronted else _POINTS_DOWN.sub(r"\1", heading)


def with_pronoun_named(clause: str, earlier: str) -> str:
    if _SUBJECT.match(earlier) and whole(rf"{NEVER} (?:touch|edit|modify|change)", clause):
        clause += " it"
    if whole(r"(?:make|get) (?:\w+ ){0,3}tests (?:to )?(?:pass|passing|green)", earlier):
        return re.sub(r"(?i)^(without \w+) them$", r"\1 the tests", clause)
    subject = _SUBJECT.match(earlier)
    # With a second noun in the remark, "it" might be either.
    if not subject or has(r"an?|the|\S*[/.]\S+|\S+/", earlier[subject.end() :]):
        return clause
    return _PRONOUN.sub(lambda found: f"{found[1]} {subject[1]}", clause)


def tidied(text: str) -> str:
    """A clause as the rules read it: on one line, without brackets or courtesies."""
    text = re.sub(r",?\s\(", ", ", text)
    text = re.sub(r"\)(?=[\s,]|$)|(?<=[^\s.])[.;](?=\s)|\s[-\u2013]+\s|\u2014", " ", text)
    text = re.sub(r"(?i)\byou're\b", "you are", " ".join(text.split())).replace(" ,", ",")
    text = re.sub(r"(?i)(?<=never), ever,?|(?<=not), under any circumstances,", "", text)
    text = re.sub(r"(?i)\bCI(?:/CD)? (?:config\w*|workflows?|pipelines?)\b", "CI files", text)
    text = re.sub(
        r"(?i)^under no circumstances (?:should|may|must) (?!you )(.+) be ",
        r"\1 must not be ",
        text,
    )
    text = _COURTESY.sub("", text).strip(" ,")
    return _UNLESS_ASKED.sub("", text) if begins(NEVER, text) else text


def sentences(text: str) -> Iterator[Sentence]:
    for block in blocks(text):
        parts = [block.text] if block.verbatim else _split(block.text)
        for number, part in enumerate(parts, 1):
            pieces = [] if block.verbatim else list(_pieces(masked(part)))
            yield Sentence(part, block, pieces, block.leads and number == len(parts))


def _split(text: str) -> list[str]:
    ends = [found.span() for found in _SENTENCE_END.finditer(masked(text))]
    starts = [0, *(following for _, following in ends)]
    stops = [*(end for end, _ in ends), len(text)]
    parts = (text[start:stop].strip() for start, stop in zip(starts, stops, strict=True))
    return [part for part in parts if re.search(r"\w", part)]


def _pieces(hidden: str) -> Iterator[Piece]:
    start, joint, reach = 0, "", 0
    for found in _JOINT.finditer(hidden):
        before, after = hidden[start : found.start()], hidden[found.end() :]
        word = (found["word"] or "").lower()
        # A ban reaches over a list, and so must be seen from the "or" at its end.
        so_far = hidden[reach : found.start()] if word == "or" else before + "," * ("," in found[0])
        if not before.strip() or _belongs_together(so_far, word, after):
            continue
        yield Piece(start, found.start(), joint)
        start, joint = found.end(), word or (":" if found[0].startswith(":") else "")
        if word not in ("or", "nor") and begins(STANDS_ALONE, after):
            reach = start
    if hidden[start:].strip():
        yield Piece(start, len(hidden), joint)


def _belongs_together(before: str, word: str, after: str) -> bool:
    """`before` is the piece so far, and `word` the conjunction that would be cut out."""
    following = f"{word} {after}".strip()
    if begins(_QUALIFIES, following) or after.startswith("a half"):
        return True
    if word == "nor" and has("neither", before):
        return True
    if word == "or":
        # "A or B" is one boundary, unless both are forbidden or either one ends the run.
        either_ends = begins(r"after|at most|[$\d]\S*", after) or has("after", before)
        return not either_ends and not has(NEVER, before)
    if begins("if|when|whenever", after) and word not in ("and", "but"):
        return True
    if word == "but":
        means_except = has(r"(?:(?:any|every|no)(?:thing|where)|all|files?),?$", before)
        return means_except and not begins(rf"{NEVER}|leave|keep|stay|please", after)
    if begins(r"until|while|without(?! asking| (?:my )?(?:permission|approval))", following):
        # "Don't push until the tests pass" is no ban on pushing.
        return has(rf"{NEVER}|alone|off[- ]limits|frozen", before) and not before.endswith(",")
    if begins("with|using|within|in under|in at most", following) and not before.endswith(","):
        # "It must answer within 2 minutes" is about the program, and not about the run.
        spends = re.match(
            r"(?i)(?:\S+ ){1,6}(?:iter|turns|attempts|tries|min|hours?|\w+ changed)", following
        )
        return not spends or has(r"must|should|respond\w*|runs?|loads?|expires?|finish\w*", before)
    return False
