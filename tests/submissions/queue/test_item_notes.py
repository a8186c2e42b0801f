import pytest

from submissions.errors import InputError
from submissions.queue.item_notes import MAX_CHARACTERS, ItemNote, ItemNotes
from tests.support.sites import KINDS, site_of


def note(text="The key is wrong.", user=None):
    return ItemNote(suite="event-open@0", split="lite", item="a", text=text, user=user)


def test_notes_have_the_quota_of_submissions_and_a_refused_one_costs_nothing(store, settings):
    notes, settings = ItemNotes(store), settings.model_copy(update={"submissions_per_day": 2, "operators": ("olga",)})
    for refused, message in ((" \n", "Say what"), ("a" * (MAX_CHARACTERS + 1), "2,000 characters")):
        with pytest.raises(InputError, match=message):
            notes.add(note(refused, "vera"), settings)
    for user in ("vera", "VERA", "Olga", "Olga", "Olga", "tom"):
        notes.add(note(user=user), settings)
    with pytest.raises(InputError, match="limit of 2 reports"):
        notes.add(note(user="Vera"), settings)
    assert [each.user for each in notes.all()][:2] == ["tom", "Olga"] and len(notes.all()) == 6


@pytest.mark.parametrize("kind", KINDS)
def test_the_operator_reads_them_elsewhere_and_the_public_store_has_none(kind, tmp_path):
    with site_of(kind, tmp_path) as site:
        if site.hub:
            site.hub.create("acme/board-private", private=True)
        space = site.queue("space")
        ItemNotes(space.store).add(note("<b>zq</b>\n=1+1"), space.settings)
        laptop = site.queue("laptop").store
        assert [each.text for each in ItemNotes(laptop).all()] == ["<b>zq</b>\n=1+1"]
        assert not [file for file in laptop.root.rglob("*.json") if "zq" in file.read_text()]
