"""Merged cells and durations in sheets."""

import io
import zipfile

import pytest
import xlsxwriter

from weakspot import WeakspotError

ROWS = [
    ("a", "cat", "dog", 1),
    ("a", "cat", "cat", 2),
    ("a", None, "dog", 3),
    ("b", "dog", "cat", 4),
]


def excel(write):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        book.add_worksheet("Empty")
        write(book.add_worksheet("Data & more"), book)
    return buffer.getvalue()


def open_document(rows):
    names = " ".join(
        f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"'
        for one in ("office", "table", "text")
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return buffer.getvalue()


def cell(text, **counts):
    more = " ".join(f'table:number-{key.replace("_", "-")}="{n}"' for key, n in counts.items())
    if text is None:
        return f"<table:table-cell {more}/>"
    content = f"<text:p>{text}</text:p>"
    return f'<table:table-cell office:value-type="string" {more}>{content}</table:table-cell>'


def row(*cells, times=1):
    return (
        f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'
    )


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_a_merged_cell_has_its_value_in_every_row_and_column(read, top, left):
    def write(sheet, _):
        def merge(first, last, text):
            sheet.merge_range(top + first[0], left + first[1], top + last[0], left + last[1], text)

        merge((0, 0), (0, 3), "Results")
        merge((1, 0), (2, 0), "site")
        merge((1, 1), (1, 2), "Animal")
        merge((1, 3), (2, 3), "n")
        sheet.write_row(top + 2, left + 1, ["seen", "said"])
        for at, values in enumerate(ROWS, top + 3):
            sheet.write_row(at, left, values)
        merge((3, 0), (5, 0), "a")
        merge((4, 1), (4, 2), "cat")
        merge((7, 0), (7, 3), "Source: the registry")

    table = read(excel(write))
    assert (table.frame.columns, table.frame.rows()) == (["site", "seen", "said", "n"], ROWS)
    assert any("each merged cell" in note for note in table.notes)


def test_the_upper_tier_of_a_header_tells_repeated_names_apart(read):
    def write(sheet, _):
        for at, model in enumerate(["old", "new"]):
            sheet.merge_range(0, 2 * at, 0, 2 * at + 1, model)
        for at, values in enumerate([["said", "p"] * 2, *[["cat", 1, "dog", 2]] * 5], 1):
            sheet.write_row(at, 0, values)

    assert read(excel(write)).frame.columns == ["old.said", "old.p", "new.said", "new.p"]


def test_merged_cells_in_an_open_document(read):
    gap, covered = cell(None, columns_repeated=2), "<table:covered-table-cell/>"
    rows = [
        row(cell(None), times=2),
        row(gap, cell("site"), cell("n")),
        row(gap, cell("a", rows_spanned=2), cell(1)),
        row(gap, covered, cell(2)),
        row(gap, cell(None), cell(3)),
        row(cell(None, columns_repeated=16_000), times=1_000_000),
    ]
    assert read(open_document("".join(rows))).frame.rows() == [("a", 1), ("a", 2), (None, 3)]


def test_an_open_document_that_repeats_cells_past_the_limit_is_refused(read):
    with pytest.raises(WeakspotError, match="200,000,000 cells"):
        read(open_document(row(cell("x", columns_repeated=5000), times=1_000_000)))


@pytest.mark.parametrize("rows", [3, 30])
def test_durations_in_a_sheet_are_seconds(read, rows):
    def write(sheet, book):
        sheet.write_row(0, 0, ["wait", "n"])
        for at in range(rows):
            sheet.write(at + 1, 0, at * 0.75, book.add_format({"num_format": "[h]:mm:ss"}))
            sheet.write(at + 1, 1, at)

    assert read(excel(write)).frame["wait"].to_list() == [at * 64_800 for at in range(rows)]
