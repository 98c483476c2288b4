"""However the sample is saved, the same table and the same findings come back."""

import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import weakspot
from tests.io.sample import SAMPLE, each_line, grouped, spelt, written
from weakspot.io.reader import read_table

CLEAN = spelt()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", CLEAN)
        archive.writestr("__MACOSX/._t.csv", "x")


def workbook(buffer, sheets):
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, row)


def to_json(orient):
    table = SAMPLE.with_columns(pl.col("day", "seen").cast(pl.String)).to_pandas()
    return table.to_json(orient=orient)


ROWS = [SAMPLE.columns, *SAMPLE.rows()]
RESAVED = {
    "clean": CLEAN,
    "semicolons": spelt(";"),
    "tabs": spelt("\t"),
    "bars": spelt("|"),
    "declared separator": "sep=:\n" + spelt(":"),
    "all quoted": spelt(quoting=csv.QUOTE_ALL),
    "spaces after commas": spelt("\t", quoting=csv.QUOTE_NONNUMERIC).replace("\t", ", "),
    "spaces around commas": spelt("\t", quoting=csv.QUOTE_NONNUMERIC).replace("\t", " , "),
    "decimal commas": spelt(";", number=grouped("", ",")),
    "quoted decimal commas": spelt(number=grouped("", ",")),
    "thousands commas": spelt(number=grouped(",", ".")),
    "thousands points": spelt(";", number=grouped(".", ",")),
    "thousands spaces": spelt(";", number=grouped("\N{NARROW NO-BREAK SPACE}", ",")),
    "thousands apostrophes": spelt(";", number=grouped("'", ".")),
    "percent": spelt(number=lambda value: f"{value:.1%}" if value < 1 else value),
    "currency": spelt(number=lambda value: f"${value:,}" if value > 1 else value),
    "exponents": spelt(number="{:.10e}".format),
    "whole numbers with a point": spelt(number=float),
    **{f"{gap} for missing": spelt(gap=gap) for gap in ("NA", "N/A", "?", "null", "NaN", "None")},
    "day first": spelt(day="%d/%m/%Y"),
    "month first": spelt(day="%m/%d/%y", clock=" %I:%M:%S %p"),
    "dots": spelt(";", day="%d.%m.%Y"),
    "year first": spelt(day="%Y/%m/%d"),
    "month names": spelt(day="%d-%b-%Y"),
    "long dates": spelt(day="%A, %B %d, %Y"),
    "zones": spelt(clock="T%H:%M:%S.000+02:00"),
    "utc": spelt(clock="T%H:%M:%SZ"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": written(zipped),
    "titles": "Model report, March\nExported: 2024-03-01\n\n" + CLEAN,
    "padded titles": "Report,,,,,,,,,\n,,,,,,,,,\n" + CLEAN,
    "units": CLEAN.replace("\n", "\nEUR,count,,,,,,%,,\n", 1),
    "totals": CLEAN + "Total,123456,,,,,,180.2,,201.5\n\nSource: the registry\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,,,,\n  \n", 3) + ",,,,,,,,,\n\n",
    "header twice": CLEAN.replace("\n", "\n" + CLEAN.splitlines()[0] + "\n", 1),
    "trailing separator": each_line(CLEAN, lambda at, line: line + ","),
    "trailing separator in rows": each_line(CLEAN, lambda at, line: line + "," * bool(at)),
    "pandas index": SAMPLE.to_pandas().to_csv(),
    "pandas index twice": each_line(
        CLEAN, lambda at, line: f"{at or ''},{at or 'Unnamed: 0'},{line}"
    ),
    "r row names": each_line(CLEAN, lambda at, line: f'"{at}",' * bool(at) + line),
    "parquet": written(SAMPLE.write_parquet),
    "arrow": written(SAMPLE.write_ipc),
    "arrow stream": written(SAMPLE.write_ipc_stream),
    "json": written(SAMPLE.write_json),
    "json lines": written(SAMPLE.write_ndjson),
    "json wrapped": '{"version": 1, "rows": ' + SAMPLE.write_json() + "}",
    "json of lists": json.dumps(SAMPLE.to_dict(as_series=False), default=str),
    **{f"json by {form}": to_json(form) for form in ("columns", "index", "split")},
    "excel": written(SAMPLE.write_excel, float_precision=3),
    "excel with notes": written(
        workbook, sheets={"Notes": [["Hi"]], "Data": [["Title"], [], *ROWS]}
    ),
}


@pytest.mark.parametrize("form", RESAVED)
def test_the_same_table_comes_back(read, form):
    assert_frame_equal(read(RESAVED[form], "t.dat").frame, SAMPLE, check_exact=True)


def essence(report):
    return report.n, report.run.fingerprint, [(str(f.rule), f.n, f.gap) for f in report.findings]


@pytest.fixture(scope="module")
def expected():
    report = weakspot.audit(SAMPLE, label="label", score="proba")
    assert {"city", "income", "day"} <= {c for f in report.findings for c in f.rule.columns}
    return essence(report)


@pytest.mark.heavy
@pytest.mark.parametrize("form", ["thousands points", "month first", "excel", "json lines"])
def test_the_same_findings_come_back(tmp_path, expected, form):
    content = RESAVED[form]
    (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert essence(weakspot.audit(tmp_path / "t")) == expected


def test_a_pattern_reads_its_files_as_one(tmp_path, expected):
    (tmp_path / "a.csv").write_text(SAMPLE[:150].write_csv(separator=";"), encoding="utf-8")
    SAMPLE[150:].select(reversed(SAMPLE.columns)).write_csv(tmp_path / "b.csv")
    assert essence(weakspot.audit(tmp_path / "*.csv")) == expected


def test_types_are_decided_over_all_files_of_a_pattern(tmp_path):
    (tmp_path / "a.csv").write_text("zip,x\n10001,1\n")
    (tmp_path / "b.csv").write_text("zip\n00501\n")
    table = read_table(tmp_path / "?.csv")
    assert table.frame.rows() == [("10001", 1, "a.csv"), ("00501", None, "b.csv")]
    assert any("some of the files lack 'x'" in note for note in table.notes)


def test_a_file_with_brackets_in_its_name_is_no_pattern(read):
    assert read("x\n1\n", "run [1].csv").frame.rows() == [(1,)]


def test_standard_input_is_read(cli, expected):
    result = cli("audit", "-", "--format", "json", input=RESAVED["gzip"])
    assert json.loads(result.stdout)["run"]["fingerprint"] == expected[1]


@pytest.mark.heavy
@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.set_axis([f"row {at % 7}" for at in range(len(table))]),
        lambda table: table.set_axis(pd.MultiIndex.from_frame(table[["city", "zip"]])),
        lambda table: table.astype(object),
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype({"city": "category", "label": "category", "visits": float}),
        lambda table: table.assign(seen=table["seen"].dt.tz_localize("Asia/Tokyo")),
    ],
)
def test_any_pandas_table_gives_the_same_and_is_left_as_it_was(expected, convert):
    table = convert(SAMPLE.to_pandas())
    before = table.copy(deep=True)
    assert essence(weakspot.audit(table)) == expected
    pd.testing.assert_frame_equal(table, before)


def test_an_index_that_pandas_has_read_back_is_no_feature():
    table = pd.read_csv(io.StringIO(RESAVED["pandas index"]))
    assert "Unnamed: 0" not in weakspot.audit(table).searched


def test_a_sheet_is_named_where_several_could_be_meant(read):
    content = written(workbook, sheets={"2023": ROWS[:200], "2024": ROWS})
    with pytest.raises(weakspot.WeakspotError, match=r"'2023' and '2024'.*the sheet option"):
        read(content)
    with pytest.raises(weakspot.WeakspotError, match="Did you mean '2024'"):
        read(content, sheet="20244")
    assert read(content, sheet="2023").frame.height == 199


def test_a_sheet_keeps_every_digit_and_its_own_decimal_mark(read):
    rows = [["tiny", "stored", "typed"], [1e-20, 1.234, "1,5"], [1 / 3, 2.345, "2,25"]]
    table = read(written(workbook, sheets={"Data": rows}))
    assert table.frame.rows() == [(1e-20, 1.234, 1.5), (1 / 3, 2.345, 2.25)]


def test_nested_fields_become_columns(read):
    records = [{"user": {"age": 3, "home": {"zip": "00501"}}, "tags": ["a"]}, {"user": None}]
    expected = {"user.age": [3, None], "user.home.zip": ["00501", None], "tags": [["a"], None]}
    lines = "\n".join(map(json.dumps, records))
    assert read(lines).frame.to_dict(as_series=False) == expected
    parquet = written(pl.DataFrame(records).write_parquet)
    assert read(parquet, "t.pq").frame.to_dict(as_series=False) == expected
