import pytest

from crosscohort.errors import UserError
from crosscohort.tables.readers.table import Options, read
from crosscohort.tables.table import Context


@pytest.fixture
def load(tmp_path):
    files = {
        "samples.csv": "sample,status,age,sleep\n01,case,61,-1\n02,control,-1,7\n03,case,50,8\n",
        "taxa.tsv": "taxon\t03\t01\t99\ng__A\t3\t1\t9\ng__B\t30\t10\t90\nother\t0\t0\t0\n",
        "lab.csv": "eid,crp,age\n03,-3,5\n02,2,6\n01,1,7\n",
        "strangers.csv": "sample,x\nA,1\nB,2\n",
        "twice.csv": "sample,x\n01,1\n01,2\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    return lambda **blocks: read(
        Options.parse({"path": "samples.csv", "blocks": blocks}), Context(tmp_path)
    )


def test_blocks_join_by_id_and_losses_are_counted(load):
    table = load(taxa={"path": "taxa.tsv", "transpose": True, "columns": ["g__*"]})
    assert table.blocks == {"taxa": ["g__A", "g__B"]}
    assert table.frame[["sample", "g__B"]].values.tolist() == [["01", 10], ["03", 30]]
    assert [rows for _, rows in table.flow] == [3, 2]
    assert "without a match: 1 of the table's and 1 of the block's" in table.notes[-2]


def test_sentinels_belong_to_their_block(load):
    table = load(
        habits={"columns": ["sleep"], "sentinels": [-1]}, lab={"path": "lab.csv", "sentinels": [-3]}
    )
    assert table.frame["sleep"].isna().tolist() == [True, False, False]
    assert table.frame["crp"].isna().tolist() == [False, False, True]
    assert table.frame["age"].tolist() == [61, -1, 50]
    assert table.blocks["lab"] == ["crp", "lab: age"]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"path": "strangers.csv"}, "No sample matches.*'01'.*'A', 'B'"),
        ({"path": "twice.csv"}, "Ids repeat"),
        ({"path": "lab.csv", "id": "eidd"}, "did you mean 'eid'"),
        ({"columns": ["slep"]}, "did you mean 'sleep'"),
        ({"columns": ["sleep"], "transpose": True}, "cannot set 'transpose'"),
    ],
)
def test_refusals(load, block, message):
    with pytest.raises(UserError, match=message):
        load(block=block)
