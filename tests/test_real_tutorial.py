"""The tutorial's code, as it stands on the page, with the real models and the starter runs."""

import re
from pathlib import Path

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PREFBOARD_STARTER")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), flags=re.DOTALL):
        exec(block, names)

    assert names["scores"].rank_low.notna().sum() >= 2
    assert names["gap"].ci_low < names["gap"].delta < names["gap"].ci_high
    assert set(names["wrong"].outcome) == {"wrong"}
    after = names["board"].scores("rpr-open").set_index("run").loc[names["runs"].run[0]]
    assert after.score == names["runs"].score[0] and after.rank_low >= 1
    assert (names["trial"].model[0], names["trial"].n_items[0]) == ("my-model", 7)
