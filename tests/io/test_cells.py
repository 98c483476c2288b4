"""Small files whose right reading is known, and those that must be refused."""

import gzip
import io
import pickle
from datetime import date, datetime

import duckdb
import polars as pl
import pytest
import xlsxwriter

from weakspot import Rule, WeakspotError
from weakspot.io import limits
from weakspot.io.reader import read_table
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset

MANY = [str(number) for number in range(100, 400)]


def one_column(values, separator=";"):
    return f"x{separator}n\n" + "".join(f'"{v}"{separator}{at}\n' for at, v in enumerate(values))


@pytest.mark.parametrize(
    ("values", "options", "expected", "note"),
    [
        (["a", "NA", "?", "", "null"], {}, ["a", None, None, None, None], "as missing in 'x'"),
        (["US", "NA", "ZA", "N/A"], {}, ["US", "NA", "ZA", None], "Kept 'NA'"),
        (["EMEA", "NA", "APAC"], {}, ["EMEA", "NA", "APAC"], "Kept 'NA'"),
        (["NY", "NA", "TX"], {}, ["NY", None, "TX"], "weakspot read 'NA' as missing"),
        (["Mild", "None", "-"], {}, ["Mild", "None", "-"], "Kept 'None'"),
        (["1", "None", "-"], {}, [1, None, None], "'-' and 'None' as missing"),
        (["a", "NA"], {"types": {"x": "text"}}, ["a", "NA"], None),
        (["00501", "10001"], {}, ["00501", "10001"], "as codes"),
        ([*MANY * 9, "007"], {}, [*MANY * 9, "007"], "as codes"),
        (["12345678901234567890123", "1"], {}, ["12345678901234567890123", "1"], "as codes"),
        (["9007199254740993", "1"], {}, [9007199254740993, 1], None),
        (["00501", "10001"], {"types": {"x": "number"}}, [501, 10001], None),
        (["1", "2", "?"], {"types": "x=category"}, ["1", "2", None], "as missing"),
        ([*MANY * 9, "1.5"], {}, [*map(int, MANY * 9), 1.5], None),
        (["101", "foo", "7"], {}, ["101", "foo", "7"], None),
        ([*MANY, "n/k"], {}, [*map(int, MANY), None], "Warning: treated 1 value.*'n/k'"),
        ([*MANY, "n/k"], {"label": "x"}, [*MANY, "n/k"], "as categories"),
        (["1", "2", "few"], {"types": ["x=number"]}, [1, 2, None], "Warning: treated 1 value"),
        (["inf", "-1.5"], {}, [float("inf"), -1.5], None),
        (["12.3%", "5 %"], {}, [0.123, 0.05], "percentages"),
        (["(1,200.50)", "\N{MINUS SIGN}3", "4 €"], {}, [-1200.5, -3, 4], "decimal point"),
        (["1,234", "2,5"], {}, [1.234, 2.5], "decimal comma"),
        (["1,234", "1,234,567"], {}, [1234, 1234567], "decimal point"),
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5], "decimal comma"),
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500], "decimal comma"),
        (["1.2.10", "1.3.11"], {}, ["1.2.10", "1.3.11"], None),
        (["TRUE", "false", ""], {}, [True, False, None], None),
        (["yes", "N", "1"], {"types": {"x": "flag"}}, [True, False, True], None),
        (["01/02/2024", "13/02/2024"], {}, [date(2024, 2, 1), date(2024, 2, 13)], "day first"),
        (["01/02/2024"], {"day_first": False}, [date(2024, 1, 2)], "month first"),
        (["01/02/2024"], {"ignore": "x"}, ["01/02/2024"], None),
        (["Sept. 3rd, 2024", "2024-9-4"], {}, [date(2024, 9, 3), date(2024, 9, 4)], None),
        (["1/13/2024 12:05 AM"], {}, [datetime(2024, 1, 13, 0, 5)], "month first"),
        (["2024-01-02T23:00-08:00"], {}, [datetime(2024, 1, 2, 23)], "time zones"),
        (["24|02|01"], {"types": {"x": "%y|%m|%d"}}, [date(2024, 2, 1)], None),
        (["20240201"], {"types": {"x": "date"}}, [date(2024, 2, 1)], "year, month and day"),
        (["45292.5"], {"types": {"x": "date"}}, [datetime(2024, 1, 1, 12)], "serial"),
        (["1704067200"], {"types": {"x": "date"}}, [date(2024, 1, 1)], "Unix"),
        (
            list(range(45300, 45320)),
            {},
            list(range(45300, 45320)),
            "may be dates.*the types option",
        ),
    ],
)
def test_a_column_gets_its_right_values(read, values, options, expected, note):
    table = read(one_column(values), **options)
    assert table.frame["x"].to_list() == expected
    assert pl.Series([" ".join(table.notes)]).str.contains(note or "^$").all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1.234;2,5\n", {"a": [1234], "b": [2.5]}),
        ("a,b\n1.234,2\n", {"a": [1.234], "b": [2]}),
        ("a,b\n1/2/2024,1/13/2024\n", {"a": [date(2024, 1, 2)], "b": [date(2024, 1, 13)]}),
        ('a,b\n"x\ny",1\n"""q""",2\n', {"a": ["x\ny", '"q"'], "b": [1, 2]}),
        ('a,b\n5" disk,1\nplain,2\n', {"a": ['5" disk', "plain"], "b": [1, 2]}),
        ('a,b\n"x \\"y\\", z",1\n', {"a": ['x "y", z'], "b": [1]}),
        ('a\tb\n"open\t1\nshut"\t2\n', {"a": ['"open', 'shut"'], "b": [1, 2]}),
        ('a\tb\n"hi" she said\t1\n', {"a": ['"hi" she said'], "b": [1]}),
        ("a,b\nx\x85y,1\n", {"a": ["x\x85y"], "b": [1]}),
        ("a,b\nx|y|z,1\nu|v|w,2\n", {"a": ["x|y|z", "u|v|w"], "b": [1, 2]}),
        ("a\none, two\nthree\nfour\n", {"a": ["one, two", "three", "four"]}),
        ("a\n1\n\n3\n\n", {"a": [1, None, 3]}),
        ("x^,b\n1,2\n", {"x^": [1], "b": [2]}),
        ("# a,b\n1,2\n", {"a": [1], "b": [2]}),
        ("By,Ann\nOn,Monday\n\na,b\n1,2\n3,4\n5,6\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("# Run 3, final\na,b\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("y,0,1\n1,0.2,0.8\n", {"y": [1], "0": [0.2], "1": [0.8]}),
        ("a,,c\n1,x,2\n3,x,4\n", {"a": [1, 3], "column_2": ["x", "x"], "c": [2, 4]}),
        ("a,b,a\n1,2,1\n", {"a": [1], "b": [2]}),
        ("kind,n\na,1\nb,2\nc,3\nTotal,4\n", {"kind": ["a", "b", "c", "Total"], "n": [1, 2, 3, 4]}),
        ('{"a": 1}\n{"a": "x"}\n{"a": true}\n', {"a": ["1", "x", "true"]}),
        ('{"a": NaN}\n{"a": 0.5, "b": ""}\n', {"a": [None, 0.5], "b": [None, None]}),
    ],
)
def test_a_small_file_gets_its_right_table(read, text, expected):
    assert read(text).frame.to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1,a\n2,b\n3,a\n", [(1, "a"), (2, "b"), (3, "a")]),
        ("a,b\nb,a\na,a\n", [("a", "b"), ("b", "a"), ("a", "a")]),
        ("Title\n1,?\n2,5\n3,6\n", [(1, None), (2, 5), (3, 6)]),
        ("1,\n2,5\n3,6\n", [(1, None), (2, 5), (3, 6)]),
        ("0,1\n1,1\n0,0\n", [(0, 1), (1, 1), (0, 0)]),
    ],
)
def test_a_file_without_a_header_needs_names_and_loses_no_row(read, text, rows):
    with pytest.raises(WeakspotError, match=r"no header.*2 columns with the header option"):
        read(text)
    for header in (["p", "q"], "p, q"):
        frame = read(text, header=header).frame
        assert (frame.columns, frame.rows()) == (["p", "q"], rows)


def test_names_that_look_like_data_are_confirmed_by_repeating_them(read):
    assert read("2019,2021\n5,6\n", header="2019,2021").frame.rows() == [(5, 6)]


def test_a_header_in_the_file_is_never_taken_for_a_row(read):
    table = read("a,b\n1,2\n", header="p,q")
    assert table.frame.to_dicts() == [{"a": 1, "b": 2}]
    assert "the header option was not used" in table.notes[0]


def test_short_rows_are_kept_with_a_warning(read):
    table = read('a,b,c\n1,"x,y",3\n4,z,\n5,z,6\n7,8\n')
    assert table.frame.height == 4
    assert "1 row with too few cells, first at row 5" in table.notes[0]


def test_the_options_also_read_the_joined_table(read, tmp_path):
    (tmp_path / "late.csv").write_text("1;01/02/2024;1,250\n2;03/04/2024;2,500\n")
    options = {"header": "id,on,p", "day_first": True, "decimal": ",", "types": {"id": "category"}}
    table = read("id,x\n2,b\n1,a\n", join=tmp_path / "late.csv", id="id", **options)
    assert table.frame.rows() == [
        ("2", "b", date(2024, 4, 3), 2.5),
        ("1", "a", date(2024, 2, 1), 1.25),
    ]


def test_text_in_a_typed_table_stays_as_duckdb_sees_it(tmp_path):
    frame = pl.DataFrame({"x": ["NA", " a", "a", "", "01", "1", "e\u0301", None]})
    frame.write_parquet(path := tmp_path / "t.pq")
    for text in ("x = 'NA'", "x = 'a'", "x IS NULL", "x = ''", "x = '1'", "length(x) >= 2"):
        query = f"SELECT coalesce({text}, false) FROM read_parquet('{path}')"
        expected = [selected for (selected,) in duckdb.sql(query).fetchall()]
        assert Rule.parse(text).mask(path).tolist() == expected
        assert Rule.parse(text).mask(frame).tolist() == expected


def test_types_convert_the_columns_of_a_typed_table():
    frame = pl.DataFrame({"on": ["2024-02-01"], "code": [7.0], "n": ["1.5"], "f": [1]})
    assert "dates stored as text in 'on'" in read_table(frame).notes[0]
    types = {"on": "date", "code": "category", "n": "number", "f": "flag"}
    rows = load_dataset(frame, Roles(types=types)).table.frame.rows()
    assert rows == [(date(2024, 2, 1), "7", 1.5, True)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (one_column(["1,234", "2,500"]), {}, "'1,234'.*the decimal option"),
        (one_column(["1.234", "2.500"]), {}, "'1.234'.*the decimal option"),
        (one_column(["01/02/2024", "03/04/2024"]), {}, "'01/02/2024'.*the day_first option"),
        (
            one_column(["13/02/2024", "02/13/2024", "1/2/2024"]),
            {},
            "'1/2/2024'.*the day_first option",
        ),
        (one_column(f"24-01-{day:02}" for day in range(1, 29)), {}, "start with the year"),
        ("a,b,a\n1,2,3\n", {}, "two different columns named 'a'"),
        ("a,b\nx,2\nx,1,5\ny,3\n", {}, "Row 2 .* more cells"),
        ("a,b\n" + "x,2\n" * 300 + "x,1,5\n", {}, "Row 301 .* more cells"),
        ('a,b\n1,2\n"x,y,3\n4,5\n', {}, "Line 3 .* quote"),
        ("^a$,b\n1,2\n", {}, "Rename that column"),
        ("a,b\n", {}, "no rows"),
        (" \n\n", {}, "is empty"),
        ('{"a": 1}\n{"a": \n', {}, "not valid JSON at line 3"),
        ("[[1, 2], [3, 4]]", {}, "does not hold JSON records"),
        (pickle.dumps([1]), {}, "pickle"),
        (b"PAR1\0\0", {}, "damaged Parquet"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], {}, "cannot be unpacked"),
        (bytes(range(256)), {}, "not text in a known encoding"),
        (bytes(range(128)), {}, "not a table"),
        ("1,2\n3,4\n", {"header": "a,b,c"}, "3 names.*2 columns"),
        ("1,2\n3,4\n", {"header": "a,a"}, "repeated names"),
        ("age\n1\n", {"label": "aeg"}, "Did you mean 'age'"),
        ("age\n1\n", {"types": {"aeg": "number"}}, "Did you mean 'age'"),
        ("age\n1\n", {"types": {"age": "integer"}}, "Choose number"),
        ("age\n1\n", {"types": ["age"]}, "zip=category"),
        ("age\nold\n", {"types": {"age": "number"}}, "fits none of its values"),
        ("age\n1\n", {"decimal": ";"}, "Choose '.' or ','"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_doubt_and_damage_are_named(read, content, options, message):
    with pytest.raises(WeakspotError, match=message):
        read(content, **options)


def far_off_cell():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 9_000, "b")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "a," * limits.MAX_COLUMNS + "a\n", "limit is 10,000"),
        (lambda: "{" + ",".join(f'"{at}":1' for at in range(10_001)) + "}", "limit is 10,000"),
        (lambda: "a,b\n1," + "x" * (limits.MAX_CELL_BYTES + 1), "10,000,000 bytes"),
        (lambda: '{"a":' * 30 + "1" + "}" * 30, "more than 20 levels deep, which is the limit"),
        (lambda: "[" * 100_000, "more than 20 levels deep, which is the limit"),
        (lambda: gzip.compress(bytes(10_000_000)) * 30, "unpacks to more than"),
        (far_off_cell, "200,000,000 cells"),
    ],
)
def test_past_a_limit_the_limit_is_named(read, make, message):
    with pytest.raises(WeakspotError, match=message):
        read(make())


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("tabel.csv", "Did you mean 'table.csv'"),
        ("*.pq", "No file matches"),
        (".", "is a folder"),
        ("s3://bucket/t.csv", "only reads local files"),
    ],
)
def test_a_path_that_names_no_file_says_so(tmp_path, monkeypatch, path, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").touch()
    with pytest.raises(WeakspotError, match=message):
        read_table(path)


def test_levels_that_may_be_one_are_kept_apart_with_a_note(read):
    table = read(one_column(["ok", "late"] * 10 + ["OK", "ok."]))
    assert table.frame["x"].n_unique() == 4
    assert any("'OK', 'ok' and 'ok.' as separate categories in 'x'" in note for note in table.notes)
    assert not read(one_column(["ok", "late"] * 10)).notes
