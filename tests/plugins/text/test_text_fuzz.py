from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

import ratecraft as rc
from ratecraft_text.components import ReactionSource

VALID = [
    "compartment c = 2",
    "species A = 1 , B in c",
    "amount N in c",
    "[ N ] ( 0 ) = 2",
    "d amount ( A ) /dt = - k",
    "r : 2 A + B <-> A : k , j",
    "S -> ( j ) P : law ( g ( S , k ) )",
    "S + P -> 0 : k , 1 , j",
    "g ( x , y ) = x / ( y + [ x ] )",
    "f_X = k * [ X ] ^ ( -0.5 )",
    "Y ' = t * r",
    "v := S + P",
    "k = 2 * j",
    "constant P = 1",
    "boundary S",
    "e : when S > 1 , delay = j : S = 0 , k = 1",
    "at 5 : v = 1",
    "orders : one",
]
WORDS = sorted({word for line in VALID for word in line.split()} | {"\n", ";", "#", "`", ""})


@st.composite
def damaged_models(draw):
    words = " \n ".join(draw(st.lists(st.sampled_from(VALID), min_size=1, unique=True))).split(" ")
    for _ in range(draw(st.integers(0, 3))):
        words[draw(st.integers(0, len(words) - 1))] = draw(st.sampled_from(WORDS))
    return " ".join(words)


@settings(max_examples=500)
@given(damaged_models() | st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_any_text_ends_in_a_model_or_an_input_error(text):
    with suppress(rc.InputError):
        assert isinstance(ReactionSource().parse(text), rc.Model)
