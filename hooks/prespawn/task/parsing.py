"""From YAML to a tree of Nodes.

PyYAML's own loaders keep the last of two equal keys, and read `off`, `007` and `1:30` as a boolean and two numbers.
Here the key's shape decides what a scalar means.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import yaml

from prespawn.core.errors import UsageError
from prespawn.task.nodes import MAX_DEPTH, NODE_WEIGHT, Entry, Node

# Characters once aliases are expanded: far above any real task, and low enough that an alias bomb is refused at once.
MAX_WEIGHT = 32 * 1024**2

_NULLS = ("", "~", "null", "Null", "NULL")


@lru_cache(maxsize=32)  # each task of a batch, and each event of the background gate, has the same project file
def parse(text: str, name: str) -> Node:
    """The file's one document. Empty ones, such as a trailing `---` makes, don't count."""
    # Stored task files need both parsers: only libyaml takes a tab after a key, and only PyYAML's own takes the escaped
    # surrogate pairs that JSON writers emit. The second also explains an error better.
    try:
        documents = _Composer(text, name, getattr(yaml, "CSafeLoader", yaml.SafeLoader)).documents()
    except yaml.YAMLError:
        try:
            documents = _Composer(text, name, yaml.SafeLoader).documents()
        except yaml.YAMLError as error:
            raise UsageError(_explain(error, text, name)) from None
    if len(documents) > 1:
        raise documents[1].error("a second document begins here; a task file holds one task")
    return documents[0] if documents else Node(None, f"{name}:1")


class _Composer:
    def __init__(self, text: str, name: str, loader: type[yaml.SafeLoader]) -> None:
        self.events: Iterator[yaml.Event] = yaml.parse(text, Loader=loader)
        self.name = name
        self.lines = text.split("\n")
        self.anchors: dict[str | None, Node] = {}

    def documents(self) -> list[Node]:
        roots = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                roots.append(self.node(next(self.events), 0))
        return [root for root in roots if root.value is not None]

    def node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent) and event.start_mark
        origin = f"{self.name}:{event.start_mark.line + 1}"
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise UsageError(f"{origin}: no anchor &{event.anchor} comes before; put quotes round a leading *")
            return self.anchors[event.anchor]
        if depth > MAX_DEPTH:
            raise UsageError(f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels")
        node = _scalar(event, origin) if isinstance(event, yaml.ScalarEvent) else self.collection(event, origin, depth)
        if self.is_cut_by_a_number_sign(event):
            raise node.error("YAML takes the rest of this line, from #, for a comment; put the text in quotes")
        self.anchors[event.anchor] = node
        return node

    def is_cut_by_a_number_sign(self, event: yaml.Event) -> bool:
        """As in `description: Fix issue #12 in q3.pdf`, which would lose half of its prompt without a word."""
        if not isinstance(event, yaml.ScalarEvent) or event.style or " " not in event.value or not event.end_mark:
            return False
        if event.end_mark.line >= len(self.lines):
            return False
        rest_of_line = self.lines[event.end_mark.line][event.end_mark.column :]
        return re.match(r" #\d", rest_of_line) is not None

    def collection(self, start: yaml.Event, origin: str, depth: int) -> Node:
        children, weight = [], NODE_WEIGHT
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self.node(event, depth + 1))
            weight += children[-1].weight
            if weight > MAX_WEIGHT:
                raise UsageError(f"{origin}: with its aliases expanded this is past the limit of 32 MiB")
        value = _entries(children) if isinstance(start, yaml.MappingStartEvent) else children
        return Node(value, origin, weight=weight)


def _scalar(event: yaml.ScalarEvent, origin: str) -> Node:
    if (event.tag and not event.tag.startswith("tag:yaml.org,2002:")) or ":python/" in (event.tag or ""):
        raise UsageError(f"{origin}: unknown tag {event.tag}; put quotes round a value that begins with !")
    text = event.value
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    value = None if not event.style and text in _NULLS else text
    return Node(value, origin, quoted=bool(event.style), weight=NODE_WEIGHT + len(text))


def _entries(children: list[Node]) -> dict[str, Entry]:
    own: dict[str, Entry] = {}
    merged: dict[str, Entry] = {}
    for key, node in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.error("a key must be text")
        if key.value == "<<":
            for source in node.value if isinstance(node.value, list) else [node]:
                if not isinstance(source.value, dict):
                    raise key.error("<< merges only mappings")
                merged = source.value | merged
        elif key.value in own:
            raise key.error(f'duplicate key "{key.value}"; it is already set at {own[key.value].key.origin}')
        else:
            own[key.value] = Entry(key, node)
    return merged | own


def _explain(error: yaml.YAMLError, text: str, name: str) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        return f"{name}:{line}: a control character is not allowed here; is this a text file?"
    context, problem, mark = error.context or "", error.problem or "", error.problem_mark
    for line, content in enumerate(text.split("\n"), start=1):
        if line in (mark.line, mark.line + 1) and re.match(r" *(\w+:|-)?\xa0", content):
            return f"{name}:{line}: a no-break space, as from a web page, is no space to YAML; type a plain one"
    if text.startswith("```", mark.index):
        problem = "a Markdown fence is not YAML; remove the lines with ```"
    elif "'\\t'" in problem:
        problem = "a tab is not allowed here; indent with spaces"
    elif "alias" in context:
        problem = 'a value that begins with * is an alias to YAML; put it in quotes, as in "*.pdf"'
    elif "mapping values are not allowed" in problem:
        problem = 'unexpected ":"; check the indentation, or put quotes round text that holds ": "'
    elif problem.startswith("expected") and re.search(r"\{\w+\}", "".join(text.split("\n")[mark.line : mark.line + 1])):
        problem = 'braces begin a mapping in YAML; put quotes round the value, as in "out/{stem}.md"'
    elif "escape" in problem:
        problem += "; use single quotes round text with backslashes"
    elif "cannot start any token" in problem:
        problem += "; put the value in quotes"
    elif error.context_mark and context:
        problem += f" ({context} that begins on line {error.context_mark.line + 1})"
    return f"{name}:{mark.line + 1}: {problem}"
