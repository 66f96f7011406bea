import numpy as np
import pandas as pd
import pytest

from fairaudit import InputError
from fairaudit.preprocessing import encode_dummies, extract_sensitive, translate_categorical


@pytest.fixture
def frame():
    columns = {
        "sex": ["m", "f", "m"],
        "size": pd.Categorical(["small", "large", "small"], ["small", "large"], ordered=True),
        "job": np.array(["nurse", None, "clerk"], dtype=object),
        "age": [30.5, 20, 40],
        "owner": [True, False, True],
    }
    return pd.DataFrame(columns, index=[7, 7, 2])


def test_categories_become_numbers_and_missing_stays_missing(frame):
    expected = frame.assign(sex=[1, 0, 1], size=[0, 1, 0], job=[1, np.nan, 0])
    pd.testing.assert_frame_equal(translate_categorical(frame), expected)


def test_the_numbers_do_not_depend_on_row_order(frame):
    pd.testing.assert_frame_equal(translate_categorical(frame[::-1])[::-1], translate_categorical(frame))
    mixed = pd.DataFrame({"x": ["b", 1, "a"]})
    assert translate_categorical(mixed[::-1])[::-1].equals(translate_categorical(mixed))


def test_sensitive_columns_are_picked_by_name_or_position(frame):
    pd.testing.assert_frame_equal(extract_sensitive(frame, ["age", 0]), frame[["age", "sex"]])
    assert list(extract_sensitive(frame, "sex")) == ["sex"]
    with pytest.raises(InputError, match="Did you mean 'sex'"):
        extract_sensitive(frame, ["Sex"])


def test_dummies_drop_the_first_category(frame):
    dummies = {"sex.m": [True, False, True], "size.large": [False, True, False], "job.nurse": [True, False, False]}
    pd.testing.assert_frame_equal(encode_dummies(frame), frame[["age", "owner"]].assign(**dummies))


@pytest.mark.parametrize("function", [translate_categorical, encode_dummies, lambda x: extract_sensitive(x, ["age"])])
def test_the_input_is_not_changed_or_shared(frame, function):
    before = frame.copy()
    result = function(frame)
    result.loc[2, "age"] = -1
    pd.testing.assert_frame_equal(frame, before)
