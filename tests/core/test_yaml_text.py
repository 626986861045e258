from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratecraft as rc
from ratecraft.yaml_text import parse_yaml


def test_text_from_a_word_processor_reads_as_typed():
    text = "a:\n\xa0\xa0b:\xa0[−1, 1e–3]\nc: “gaussian”\nd: day–2.csv\ne: '1,5'\nf: [0,5]"
    expected = {"a": {"b": [-1, 0.001]}, "c": "gaussian", "d": "day–2.csv", "e": "1,5", "f": [0, 5]}
    assert parse_yaml(text, "test").data == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("k: 0,5", "decimals with a point"),
        ("k: !!int", "not valid YAML"),
        ("p: {k: 0,5, m: 1}", "decimals with a point"),
        ("p:\n\tk: 1", "indent with spaces"),
        ("a: 1\nseed:1", "no space after it"),
        ('data: "C:\\data\\a.csv"', "write paths with /"),
    ],
)
def test_a_slip_is_named(text, cause):
    with pytest.raises(rc.InputError, match=cause):
        parse_yaml(text, "test")


PIECES = [
    *"a1[]{},:\n\t\"'?|>#%\\",
    ": ",
    "- ",
    "  ",
    "&x ",
    "*x",
    "<<: ",
    "!!int ",
    "!!bool ",
    "!!float ",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text())
def test_any_text_ends_in_plain_data_or_an_input_error(text):
    with suppress(rc.InputError):
        assert isinstance(parse_yaml(text, "test").data, dict | list | str | float | int | None)


def test_quoted_text_is_left_as_typed():
    text = "\"shift: −1\": ['a,\xa0b',\xa0−1]  # it's so"
    assert parse_yaml(text, "a.yaml").data == {"shift: −1": ["a,\xa0b", -1]}
