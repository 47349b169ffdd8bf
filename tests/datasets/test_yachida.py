from crosscohort.datasets import yachida
from crosscohort.tables.table import Context


def test_published_counts(real_data):
    table = yachida.read(yachida.Options(), Context(offline=True))
    counts = table.frame["diagnosis"].value_counts().to_dict()
    assert counts == {"cancer": 150, "healthy": 127, "multiple polyps": 40, "past surgery": 30}
    assert [len(block) for block in table.blocks.values()] == [450, 170, 5]
    assert table.frame.columns.is_unique
    assert not {"Stage", "Tumor location"} & set(table.frame)
    # The files list people in different orders, and only a join by id keeps this known marker.
    carriers = (table.frame["Peptostreptococcus"] > 0).groupby(table.frame["diagnosis"]).mean()
    assert carriers["cancer"] > 2 * carriers["healthy"]


def test_the_twin_has_the_same_layout():
    twin = yachida.simulate(yachida.Options())
    assert list(twin.blocks) == ["metabolites", "genera", "clinical"]
    assert twin.blocks["clinical"] == list(yachida.CLINICAL.values())
    assert set(twin.frame["diagnosis"]) == {"cancer", "healthy"}
