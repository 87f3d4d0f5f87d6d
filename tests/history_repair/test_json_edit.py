import json
import random

import pytest

from prespawn.history_repair.json_edit import edit_json


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        (' [1.0e3,  "\\u00e9é", 2]\r\n', [1000.0, "éé", 3], ' [1.0e3,  "\\u00e9é", 3]\r\n'),
        ('{"a": 1}', {"a": 1, "b": True}, '{"a": 1,"b": true}'),
        ('{\n\t"a": 1\n}', {"a": 1, "b": 2}, '{\n\t"a": 1,\n\t"b": 2\n}'),
        ('[\r\n  {\r\n    "a": 1\r\n  }\r\n]', [{"b": 2}], '[\r\n  {\r\n    "b": 2\r\n  }\r\n]'),
    ],
)
def test_all_but_the_edit_keeps_its_layout(text, new, expected):
    assert edit_json(text, json.loads(text), new) == expected


def test_any_edit_of_any_layout_reads_back_as_the_new_value():
    rng = random.Random(6)

    def value(depth):
        if depth and rng.random() < 0.4:
            return [value(depth - 1) for _ in range(rng.randrange(3))]
        if depth and rng.random() < 0.7:
            return {key: value(depth - 1) for key in rng.sample("abc", rng.randrange(4))}
        return rng.choice([None, 2, 1.5, '"],:', "\ud83d", ""])

    for _ in range(2_000):
        old, new = value(3), value(3)
        text = json.dumps(old, indent=rng.choice([None, 0, 2, "\t"]), ensure_ascii=rng.random() < 0.5)
        assert json.loads(edit_json(text, old, new)) == new


def test_an_array_that_grows_or_shrinks_keeps_the_spelling_of_its_other_items():
    text = '[\n  {"a":  1.0E3},\n  "gone",\n  "Grüße"\n]'
    edited = edit_json(text, json.loads(text), [{"a": 1000.0}, "Grüße", {"b": 1}, 2])
    assert edited == '[\n  {"a":  1.0E3},\n  "Grüße",\n  {"b":1},\n  2\n]'
