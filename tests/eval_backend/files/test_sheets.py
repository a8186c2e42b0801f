import csv
import io
import random
import tracemalloc

import pytest

from eval_backend.files.sheets import open_sheet
from submissions.errors import PrefboardError

COLUMNS = ("item_id", "size", "text")


def read(tmp_path, settings, content, cell=lambda row: [row.text(name) for name in COLUMNS]):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_sheet(path, settings, COLUMNS) as sheet:
        return [cell(row) for row in sheet]


@pytest.mark.parametrize("seed", range(60))
def test_any_table_survives_any_way_of_saving_it(tmp_path, settings, seed):
    draw = random.Random(seed)
    rows = [
        ["x" + "".join(draw.choices('ab,;\t"\n é’|', k=draw.randrange(12))) + "y" for _ in COLUMNS] for _ in range(5)
    ]
    delimiter, text = draw.choice(",;\t"), io.StringIO()
    text.write(draw.choice(["", f"sep={delimiter}\n", "Results, 2026; final\n\n", "«Résultats» – €\n"]))
    quoting = draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    header = draw.choice([COLUMNS, [" Item ID", "SIZE", "Text "]])
    csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerows(
        [header, *rows[:2], [], ["", "", ""], header, *rows[2:]]
    )
    encoding = draw.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
    content = text.getvalue().replace("\n", draw.choice(["\n", "\r\n", "\r"])).encode(encoding)
    assert read(tmp_path, settings, content) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_text_is_the_same_wherever_its_first_accent_stands(tmp_path, settings, encoding):
    texts = ["«\xa0café\xa0» „groß“", "€"] + ([] if encoding == "cp1252" else ["😊" * 40, "日本語" * 40])
    for text, padding in ((text, "a" * length) for text in texts for length in range(100, 110)):
        content = f"item_id,size,text\n{padding},1,{text}".encode(encoding)
        assert read(tmp_path, settings, content) == [[padding, "1", text]]


def test_a_large_file_streams_though_its_only_accent_comes_last(tmp_path, settings):
    content = f"item_id,size,text\n{('a,1,' + 'x' * 5000 + chr(10)) * 1000}b,2,café\n".encode("cp1252")
    read(tmp_path, settings, content[:18] + content[-9:])  # the library loads its tables once
    tracemalloc.start()
    cells = read(tmp_path, settings, content, lambda row: row.text("text")[:4])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cells[-1] == "café" and peak < len(content) / 5


def test_a_table_as_r_writes_it(tmp_path, settings):
    content = '"","item_id","size","text"\n"1","a",NA,NA\n"2",NA,NA,NA\n"3","b",2,"na"\n'
    assert read(tmp_path, settings, content) == [["a", None, None], ["b", "2", "na"]]


def test_a_cell_may_be_very_long(tmp_path, settings):
    text = "a line\n" * 100_000 + "end"
    assert read(tmp_path, settings, f'item_id,size,text\na,1,"{text}"\n') == [["a", "1", text]]


def test_numbers_and_truths_as_spreadsheets_write_them(tmp_path, settings):
    content = "item_id;size;text\nTRUE;4,0;0,25\nFalsch;4.0;2,5E-01\n1;4;25%\n"
    cells = read(
        tmp_path, settings, content, lambda r: (r.truth("item_id"), r.whole("size", 0, 9), r.decimal("text", 0, 1))
    )
    assert cells == [(True, 4, 0.25), (False, 4, 0.25), (True, 4, 0.25)]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('Title\nitem_id,size,text\na,1,"two\nlines"\nb,4.5,x\n', "table.csv, row 4, column 'size': expected a whole"),
        ("item_id,size,text\na,inf,x\n", "row 2, column 'size': expected a number"),
        ('item_id,size,text\na,1,"cut', "row 2: this is not valid CSV"),
        ("item_id,size,text\na,1", "row 2: it has 2 cells .* cut short"),
        ("item_id,size,text\na,1,x,y\n", "row 2: it has 4 cells"),
        ("item_id,size,text,Size\n", "column 'size': it is there twice"),
        (("item_id,size,text\n" + "é,1,x\n" * 20).encode() + b"\xe9,1,x\n", "not all UTF-8"),
        ("a,b,c\n1,2,3\n", "no header row"),
        (b"PK\x03\x04\x14\0[Content_Types].xml", "workbook. Open it, choose Save As"),
        (b"\xd0\xcf\x11\xe0", "workbook"),
        (b"PK\x03\x04\x14\0table.csv", "Unpack it"),
        (b"PAR1", "is Parquet"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("", "is empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, settings, content, complaint):
    with pytest.raises(PrefboardError, match=complaint):
        read(tmp_path, settings, content, lambda row: row.whole("size", 0, 9))


def test_the_size_limit(tmp_path, settings):
    with pytest.raises(PrefboardError, match="PREFBOARD_MAX_DATA_MEGABYTES"):
        read(tmp_path, settings.model_copy(update={"max_data_megabytes": 1e-5}), "item_id,size,text\na,1,x\n")
