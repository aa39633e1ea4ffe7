import pytest

from edgeaad import InputError
from edgeaad.files.labels import read_labels


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "l.csv").write_bytes(content.encode())
        labels = read_labels(tmp_path / "l.csv", 10, 2)
        return {name: values.tolist() for name, values in labels.items()}

    return read


@pytest.mark.parametrize(
    "content",
    [
        "start,end,attended\n0.5,2,1\n3,99,0\n",
        "\ufeffListener 3;;\r\n;;\r\nStart (s);END;Attended\r\n0,5;2;1\r\n;;\r\n3;5;0,0",
        'talker,onset,duration,note\n0,3,2,"late, loud"\n1,"0,5","1,5"\n',
        "time\tattended\n0.5\t1\n2\t\n\n3\t0\n",
        "start, stop, attended\n0.5, 2, 1\n2, 3, -1\n3,, 0\n",
    ],
)
def test_labels_however_they_are_written(read, content):
    assert read(content) == {"attended": [-1, 1, 1, 1, -1, -1, 0, 0, 0, 0]}


def test_directions_may_be_sides(read):
    assert read("start,attended,direction\n0,1,Left\n4,n/a,right\n") == {
        "attended": [1] * 8 + [-1] * 2,
        "direction": [0] * 8 + [1] * 2,
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,2,0\n1,3,1", "line 2 overlaps"),
        ("2,1,0", "line 2: a stretch must start"),
        ("nan,1,0", "line 2: a stretch must start"),
        ("0,2000,0\n2000,4000,1", "line 3 starts at 2000 s, and the EEG lasts 5 s"),
        ("0,5,2,1", "line 2 has 4 columns"),
        ("0:01,2,1", "line 2: '0:01' is not a plain number"),
        ('0.5,"1,234",1', "line 2: '1,234' is not a plain number"),
        ("#VALUE!,2,1", "line 2: '#VALUE!' is not a plain number"),
        ("0,2,Anna", "line 2: attended is 'Anna'"),
        ("0,2,0.5", "line 2: attended is '0.5'"),
        ("", "no labels follow line 1"),
    ],
)
def test_a_doubtful_row_is_refused_by_line(read, rows, message):
    with pytest.raises(InputError, match=rf"l\.csv: {message}"):
        read(f"start,end,attended\n{rows}\n")


def test_the_columns_must_be_named_once(read):
    with pytest.raises(InputError, match="no line names the columns"):
        read("0,2,1\n")
    with pytest.raises(InputError, match="two columns for start"):
        read("start,onset,attended\n0,1,1\n")
