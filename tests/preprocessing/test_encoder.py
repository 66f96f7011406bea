import numpy as np
import pandas as pd
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairaudit.preprocessing import Encoder, group_names, row_hashes


@parametrize_with_checks([Encoder(), Encoder("ordered")])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_missing_and_unseen_values():
    encoder = Encoder().fit(
        pd.DataFrame({"x": [1, 3, None] * 5 + [None], "job": ["Clerk", "clerk ", "nurse"] * 5 + ["pilot"]})
    )
    assert encoder.get_feature_names_out().tolist() == ["x", "job=clerk", "job=nurse"]
    assert encoder.transform(pd.DataFrame({"job": ["pilot", "CLERK"], "x": [None, 3]})).tolist() == [
        [0, 0, 0],
        [1, 1, 0],
    ]


def test_group_names():
    frame = pd.DataFrame({"race": ["a", "a", None, "b"], "sex": [1.0, 2, 1, np.nan]})
    assert group_names(frame).tolist() == ["a & 1", "a & 2", "", ""]


def test_a_rows_hash_does_not_depend_on_how_it_was_typed():
    typed = pd.DataFrame({"a": [1, 2], "b": [0.1 + 0.2, None], "c": [True, False], "d": ["x", None]})
    text = pd.DataFrame({"a": ["1", "2.0"], "b": ["0.3", "NA"], "c": ["True", "false"], "d": [" X", ""]})
    assert row_hashes(typed).tolist() == row_hashes(text).tolist()
    assert len(set(row_hashes(typed))) == 2
