"""From tree-sitter's nodes to a Script.

The grammar is trusted for quoting, nesting and compound commands, but not for grouping. It hangs the redirect of
`a && b > f` on the whole list, puts the rest of a line inside its here-document, and sometimes runs one line into
the next. So each list is flattened to tokens, and grouped again by their place in the source.
"""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from prespawn_builtin.policy.shell.grammar import syntax_tree
from prespawn_builtin.policy.shell.limits import MAX_DEPTH, TOO_DEEP, Deadline, TooComplex
from prespawn_builtin.policy.shell.tree import (
    DIGITS,
    CaseCommand,
    Compound,
    For,
    Function,
    Group,
    If,
    Pipeline,
    Redirect,
    Script,
    SimpleCommand,
    Substitution,
    While,
    Word,
)

_LISTS = {"program", "list", "pipeline", "redirected_statement", "do_group", "negated_command", "ERROR"}
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}
_FLATTENED = _LISTS | _COMMANDS | {"file_redirect", "herestring_redirect", "heredoc_redirect"}
_EXPRESSIONS = {"test_command", "binary_expression", "unary_expression", "parenthesized_expression"}
_SKIPPED = {"comment", "heredoc_body", "heredoc_end", "do", "done", "then", "fi", "{", "}", "(", ")", "<<", "<<-"}
_SEPARATORS = {";", ";;", ";&", ";;&", "&", "&&", "||", "|", "|&"}
_REDIRECTS = {"<", ">", ">>", ">|", "&>", "&>>", "<&", ">&", "<<<"}
_CLOSERS = {">&-", "<&-"}

Token = str | Word | Redirect | Compound


def parse(command: str, deadline: Deadline) -> tuple[Script, bool]:
    """The script, as far as it can be made out, and whether that is all of it."""
    root, source = syntax_tree(command, deadline)
    return _SyntaxReader(source).script([root]), not root.has_error


def _group(tokens: Iterator[Token]) -> Script:
    script = [Pipeline(";", [SimpleCommand()])]
    for token in tokens:
        command = script[-1].stages[-1]
        is_new = command == SimpleCommand()
        if token in ("|", "|&"):
            script[-1].stages.append(SimpleCommand())
        elif isinstance(token, str):
            if not is_new:  # else it is the newline after `|` or `&&`
                script[-1].background = token == "&"
                script.append(Pipeline(token, [SimpleCommand()]))
        elif isinstance(token, Redirect):
            command.redirects.append(token)
        elif not isinstance(token, Word):
            command.compound = token
        elif is_new and token.text == "!":
            script[-1].negated = True
        elif not (is_new and token.text in ("{", "}")):
            command.words.append(token)
    return [pipeline for pipeline in script if pipeline.stages != [SimpleCommand()]]


class _SyntaxReader:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.depth = 0

    def script(self, nodes: Sequence[Node]) -> Script:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex(TOO_DEEP)
        script = _group(self._tokens(nodes))
        self.depth -= 1
        return script

    def _text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="surrogateescape")

    def _between(self, left: Node, right: Node) -> bytes:
        """The space between two nodes, without line continuations. A word can begin with the newline before it."""
        end = right.start_byte + self.source.startswith(b"\n", right.start_byte)
        return self.source[left.end_byte : end].replace(b"\\\n", b"")

    def _tokens(self, nodes: Sequence[Node]) -> Iterator[Token]:
        bodies: dict[int, Node] = {}
        leaves = list(_flatten(nodes, _FLATTENED, bodies))
        redirect: tuple[int | None, str] | None = None
        descriptor = None
        at = 0
        while at < len(leaves):
            node = leaves[at]
            if at and b"\n" in self._between(leaves[at - 1], node):
                yield ";"
            end = at + 1
            if node.type in _SEPARATORS:
                yield node.type
            elif node.type in _REDIRECTS:
                redirect, descriptor = (descriptor, node.type), None
            elif node.type in _CLOSERS:
                yield Redirect(descriptor, node.type[:2], Word("-"))
                descriptor = None
            elif node.type == "heredoc_start":
                yield Redirect(descriptor, "<<", self._heredoc(node, bodies.get(node.id)))
                descriptor = None
            elif node.type == "test_command":
                yield from self._words([node])
            elif compound := self._compound(node):
                yield compound
            else:
                end = self._word_end(leaves, at)
                word = self._word(leaves[at:end])
                if redirect:
                    yield Redirect(*redirect, word)
                    redirect = None
                elif word.text in DIGITS and self.source.startswith((b"<", b">"), node.end_byte):
                    descriptor = int(word.text)
                elif word.text != "time" or not self._opens_group(leaves[end : end + 1]):
                    yield word
            at = end

    def _opens_group(self, nodes: Sequence[Node]) -> bool:
        return any(self.source.startswith((b"{", b"("), node.start_byte) for node in nodes)

    def _word_end(self, leaves: Sequence[Node], at: int) -> int:
        """The index after the last leaf of the word that begins at `at`."""
        end = at + 1
        while (
            end < len(leaves)
            and (leaves[end].is_named or leaves[end].type == "$")
            and not self._between(leaves[end - 1], leaves[end])
        ):
            end += 1
        return end

    def _words(self, nodes: Sequence[Node]) -> list[Word]:
        leaves = list(_flatten(nodes, _EXPRESSIONS, {}))
        words = []
        at = 0
        while at < len(leaves):
            end = self._word_end(leaves, at)
            words.append(self._word(leaves[at:end]))
            at = end
        return words

    def _word(self, nodes: Sequence[Node]) -> Word:
        array = nodes[0].child_by_field_name("value") if nodes[0].type == "variable_assignment" else None
        if array and array.type == "array":
            return Word(self._text(nodes[0].start_byte, array.start_byte), elements=tuple(self._words(array.children)))
        text, substitutions = self._cut_substitutions(nodes)
        return Word(text.lstrip("\n"), substitutions)

    def _heredoc(self, start: Node, body: Node | None) -> Word:
        if body is None:
            return Word("", quoting="literal")
        if set(self._text(start.start_byte, start.end_byte)) & set("'\"\\"):
            return Word(self._text(body.start_byte, body.end_byte), quoting="literal")
        return Word(*self._cut_substitutions([body]), quoting="heredoc")

    def _cut_substitutions(self, nodes: Sequence[Node]) -> tuple[str, tuple[Substitution, ...]]:
        """Backquotes stay in the text: the grammar joins two of them, and misses them in here-documents."""
        pieces: list[str] = []
        substitutions: list[Substitution] = []
        at = nodes[0].start_byte
        pending = list(reversed(nodes))
        while pending:
            node = pending.pop()
            if node.type not in ("command_substitution", "process_substitution"):
                pending += reversed(node.children)
            elif node.children[0].type.endswith("("):
                opener = node.children[0]
                # The opener's node can take in the blanks before it.
                pieces += [self._text(at, opener.end_byte - 2), f"\0{len(substitutions)}\0"]
                substitutions.append(Substitution(opener.type, self.script(node.children[1:])))
                at = node.end_byte
        return "".join([*pieces, self._text(at, nodes[-1].end_byte)]), tuple(substitutions)

    def _compound(self, node: Node) -> Compound | None:
        field = node.children_by_field_name
        match node.type:
            case "compound_statement" if node.children[0].type == "((":
                return Group([], subshell=False)
            case "subshell" | "compound_statement":
                return Group(self.script(node.children), subshell=node.type == "subshell")
            case "for_statement":
                items = self._words(field("value")) or [Word('"$@"')]
                return For(self._name(field("variable")), items, self.script(field("body")))
            case "while_statement":
                return While(self.script(field("condition")), self.script(field("body")))
            case "c_style_for_statement":
                return While([], self.script(field("body")))
            case "if_statement":
                clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
                return If([self._branch(clause) for clause in (node, *clauses)])
            case "case_statement":
                arms = [self._arm(child) for child in node.children if child.type == "case_item"]
                return CaseCommand(next(iter(self._words(field("value"))), Word("")), arms)
            case "function_definition":
                return Function(self._name(field("name")), self.script([*field("body"), *field("redirect")]))
        return None

    def _name(self, nodes: Sequence[Node]) -> str:
        return "".join(self._text(node.start_byte, node.end_byte) for node in nodes)

    def _branch(self, clause: Node) -> tuple[Script, Script]:
        own = [child for child in clause.children[1:] if child.type not in ("elif_clause", "else_clause")]
        then = next((index for index, child in enumerate(own) if child.type == "then"), 0)
        return self.script(own[:then]), self.script(own[then:])

    def _arm(self, item: Node) -> tuple[list[Word], Script]:
        close = next((index for index, child in enumerate(item.children) if child.type == ")"), 0)
        return self._words(item.children_by_field_name("value")), self.script(item.children[close:])


def _flatten(nodes: Sequence[Node], kinds: set[str], bodies: dict[int, Node]) -> Iterator[Node]:
    """The nodes in order, with those of `kinds` replaced by their children. `bodies` gains each here-document's."""
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if node.type in kinds:
            parts = {child.type: child for child in node.children}
            if "heredoc_start" in parts and "heredoc_body" in parts:
                bodies[parts["heredoc_start"].id] = parts["heredoc_body"]
            pending += reversed(node.children)
        elif node.type not in _SKIPPED and not node.is_missing:
            yield node
