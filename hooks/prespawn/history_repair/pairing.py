"""Giving every tool call one result, in the place where its provider looks for it."""

from typing import Any

from prespawn.conversation.blocks import Block, as_dict, as_function_call, type_of
from prespawn.history_repair import dialects
from prespawn.history_repair.dialects import DIALECTS, Dialect, Tag
from prespawn.history_repair.messages import Message, blocks_of, role_of, with_blocks


class Pairing:
    """Adds an error result for a call that has none, and turns a result that has no call into text.

    When the history is `continued` from one that the provider keeps, its first results answer calls that are there.
    """

    def __init__(self, *, continued: bool) -> None:
        self.count = 0
        self._continued = continued

    def repair(self, history: list[Any]) -> list[Any]:
        for dialect in DIALECTS:
            history = self._pair_blocks(history, dialect(history))
        return self._pair_items(self._pair_messages(history))

    # Anthropic, Converse and Gemini. Messages of one role that follow each other are one turn.

    def _pair_blocks(self, history: list[Any], dialect: Dialect) -> list[Any]:
        paired: list[Any] = []
        position = _end_of_run(history, 0, "user") if self._continued else 0
        paired += history[:position]
        while position < len(history):
            middle = _end_of_run(history, position, "assistant")
            end = _end_of_run(history, middle, "user")
            paired += self._exchange(history[position:middle], history[middle:end], dialect)
            if end == position:
                paired.append(history[position])
            position = max(end, position + 1)
        return paired

    def _exchange(self, turn: list[Message], reply: list[Message], dialect: Dialect) -> list[Message]:
        """The model's turn, and the user's reply to it."""
        start = _first_answered(turn, reply, dialect)
        exchange: list[Message] = []
        for message in turn[:start]:  # the reply to any calls among these was lost
            exchange += [message, *self._reply_to(_calls_in(message, dialect), [], dialect)]
        calls = [call for message in turn[start:] for call in _calls_in(message, dialect)]
        return exchange + turn[start:] + self._reply_to(calls, reply, dialect)

    def _reply_to(self, calls: list[tuple[Tag, Block]], reply: list[Message], dialect: Dialect) -> list[Message]:
        strays = [found for message in reply for found in _results_in(message, dialect)]
        answers = []
        faults = 0
        for tag, call in calls:
            answer = _take(tag, strays)
            if answer is None:
                answer = dialect.error_for(call)
                faults += 1
            answers.append(answer)
        faults += len(strays)
        if not faults and _results_are_in_place(reply, dialect):
            return reply
        self.count += faults or 1

        stray_blocks = [block for _, block in strays]
        rest = [_without_results(message, stray_blocks, dialect) for message in reply]
        if not answers:
            return rest
        if reply and (_results_in(reply[0], dialect) or not dialect.results_stand_alone):
            first, *rest = rest
            first = first | {dialect.key: answers + _as_blocks(first, dialect)}
        else:
            first = {"role": "user", dialect.key: answers}
        return [first, *(message for message in rest if message.get(dialect.key) != [])]

    # Chat Completions, Ollama and LangChain

    def _pair_messages(self, history: list[Any]) -> list[Any]:
        paired: list[Any] = []
        position = 0
        while position < len(history):
            calls: list[Block] = []
            if role_of(history[position]) != "tool":
                if role_of(history[position]) == "assistant":
                    calls = dialects.listed_calls(history[position])
                paired.append(history[position])
                position += 1
            end = _end_of_run(history, position, "tool")
            paired += self._tool_messages(calls, history[position:end])
            position = end
        return paired

    def _tool_messages(self, calls: list[Block], results: list[Message]) -> list[Message]:
        if any(map(dialects.holds_result_blocks, results)):
            return results
        strays = [(dialects.tool_message_tag(result), result) for result in results]
        answers = []
        faults = 0
        for call in calls:
            answer = _take(dialects.listed_call_tag(call), strays)
            if answer is None:
                answer = dialects.error_message_for(call)
                faults += 1
            answers.append(answer)
        if not faults and not strays:
            return results
        self.count += faults + len(strays)
        return answers + [dialects.stray_message(result) for _, result in strays]

    # Responses

    def _pair_items(self, history: list[Any]) -> list[Any]:
        unanswered, strays = self._unpaired_items(history)
        self.count += len(unanswered) + len(strays)
        paired: list[Any] = []
        errors: list[Block] = []
        texts: list[Block] = []
        for position, original in enumerate(history):
            item = as_dict(original)
            # What is added waits for the end of a group of calls and results, which gateways must find together.
            if not (dialects.call_item_id(item) or dialects.result_item_id(item)):
                paired += errors + texts
                errors, texts = [], []
            if position in strays:
                texts.append(dialects.stray_item(item))
                continue
            if position in unanswered:
                errors.append(dialects.error_item_for(item))
            if position in unanswered and type_of(item) == "computer_call":  # its result could only be a screenshot
                if paired and type_of(as_dict(paired[-1])) == "reasoning":
                    paired.pop()  # it is refused without the item that it led to
                paired.append(as_function_call(item))
            else:
                paired.append(original)
        return paired + errors + texts

    def _unpaired_items(self, history: list[Any]) -> tuple[set[int], set[int]]:
        """The positions of the calls that have no result, and of the results that have no call."""
        items = [as_dict(item) for item in history]
        calls_may_be_elsewhere = self._continued or any(type_of(item) == "item_reference" for item in items)
        waiting: dict[str, list[int]] = {}
        strays = set()
        for position, item in enumerate(items):
            called, answered = dialects.call_item_id(item), dialects.result_item_id(item)
            if called:
                waiting.setdefault(called, []).append(position)
            elif answered and waiting.get(answered):
                waiting[answered].pop()
            elif answered and not calls_may_be_elsewhere:
                strays.add(position)
        return {position for positions in waiting.values() for position in positions}, strays


def _end_of_run(history: list[Any], start: int, role: str) -> int:
    while start < len(history) and role_of(history[start]) == role:
        start += 1
    return start


def _first_answered(turn: list[Message], reply: list[Message], dialect: Dialect) -> int:
    """The position of the first message of `turn` that `reply` answers. A result goes to the last call that fits."""
    results = [found for message in reply for found in _results_in(message, dialect)]
    first = max(len(turn) - 1, 0)
    later_ids: set[str] = set()
    for position in reversed(range(len(turn))):
        tags = [tag for tag, _ in _calls_in(turn[position], dialect)]
        ids = {tag.id for tag in tags if tag.id}
        if ids & later_ids:  # the message was stored twice, and one turn may not hold an id twice
            break
        later_ids |= ids
        answers = [_take(tag, results) for tag in tags]
        if any(answer is not None for answer in answers):
            first = position
    return first


def _take(call: Tag, results: list[tuple[Tag, Any]]) -> Any:
    """Remove the first result of `call` from the list, and return it. None if it has none."""
    for position, (tag, result) in enumerate(results):
        if call.matches(tag):
            del results[position]
            return result
    return None


def _calls_in(message: Message, dialect: Dialect) -> list[tuple[Tag, Block]]:
    if "tool_calls" in message:  # LangChain keeps the provider's blocks beside its own list
        return []
    tagged = [(dialect.call(block), block) for block in map(as_dict, blocks_of(message))]
    return [(tag, block) for tag, block in tagged if tag is not None]


def _results_in(message: Message, dialect: Dialect) -> list[tuple[Tag, Any]]:
    tagged = [(dialect.result(as_dict(block)), block) for block in blocks_of(message)]
    return [(tag, block) for tag, block in tagged if tag is not None]


def _results_are_in_place(reply: list[Message], dialect: Dialect) -> bool:
    if dialect.results_stand_alone:
        return not any(_results_in(message, dialect) for message in reply[1:])
    blocks = [as_dict(block) for message in reply for block in _as_blocks(message, dialect)]
    is_result = [dialect.result(block) is not None for block in blocks if "cachePoint" not in block]
    return is_result == sorted(is_result, reverse=True)


def _without_results(message: Message, strays: list[Any], dialect: Dialect) -> Message:
    """`message` with each stray result as text, and with no other result. A stray is taken off the list when used."""
    blocks = []
    for block in blocks_of(message):
        if dialect.result(as_dict(block)) is None:
            blocks.append(block)
        elif strays and block is strays[0]:
            blocks += dialects.stray_result(dialect.content_of(as_dict(strays.pop(0))), dialect.text_type)
    return with_blocks(message, blocks)


def _as_blocks(message: Message, dialect: Dialect) -> list[Any]:
    content = message.get(dialect.key)
    return [dialects.text_block(content, dialect.text_type)] if isinstance(content, str) else blocks_of(message)
