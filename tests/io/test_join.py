import pytest

from weakspot import WeakspotError
from weakspot.io.join import join_tables
from weakspot.io.reader import read_table

FIRST = read_table({"id": [3, 1, 2], "x": ["c", "a", "b"]})


def test_rows_are_matched_by_id_and_the_unmatched_are_counted():
    joined = join_tables(FIRST, read_table({"id": ["1", "3", "9"], "p": [10, 30, 90]}), "id")
    assert joined.frame["p"].to_list() == [30, 10, None]
    assert "1 in the data and 1 in the joined table" in joined.notes[-1]


def test_rows_are_matched_by_position_without_an_id():
    assert join_tables(FIRST, read_table({"p": [7, 8, 9]}), None).frame["p"].to_list() == [7, 8, 9]


@pytest.mark.parametrize(
    ("second", "key", "message"),
    [
        ({"p": [1, 2]}, None, "with the id option"),
        ({"id": [1, 1], "p": [1, 2]}, "id", "repeated ids"),
        ({"id": [7], "p": [1]}, "id", "No value of 'id' is in both"),
        ({"id": [1], "x": ["z"]}, "id", "different values"),
    ],
)
def test_tables_that_cannot_be_matched_are_refused(second, key, message):
    with pytest.raises(WeakspotError, match=message):
        join_tables(FIRST, read_table(second), key)
