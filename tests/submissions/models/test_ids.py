import pytest
from huggingface_hub.utils import validate_repo_id
from hypothesis import given, settings
from hypothesis import strategies as st

from submissions.errors import PrefboardError
from submissions.models.ids import EXAMPLE, parse_model_id

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
names = st.from_regex(r"[A-Za-z0-9]{1,6}([._-][A-Z0-9]{1,6}){0,3}", fullmatch=True)


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        (" https://huggingface.co/acme/owl/tree/main ", ("acme/owl", "main")),
        ("HTTPS://HuggingFace.co/Acme/Owl?library=transformers#usage", ("Acme/Owl", None)),
        ("hf.co/acme/owl/blob/v1.0/config.json", ("acme/owl", "v1.0")),
        ("https://huggingface.co/acme/owl/tree/refs%2Fpr%2F3", ("acme/owl", "refs/pr/3")),
        ("https://huggingface.co/acme/owl/tree/refs/pr/3/folder", ("acme/owl", "refs/pr/3")),
        ("https://huggingface.co/acme/owl/discussions/3", ("acme/owl", None)),
        ("\ufeff“acme/owl/”\r\n", ("acme/owl", None)),
        ("gpt2", ("gpt2", None)),
        ("https://huggingface.co/gpt2/tree/main", ("gpt2", "main")),
        ("https://huggingface.co/acme/owl.git", ("acme/owl", None)),
    ],
)
def test_reads_what_people_paste(pasted, expected):
    assert parse_model_id(pasted) == expected


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("  ", "No model was given"),
        ("https://huggingface.co/datasets/acme/owl", "is a dataset"),
        ("spaces/acme/owl", "is a Space"),
        ("https://example.invalid/acme/owl", "not on huggingface.co"),
        ("https://huggingface.co.example.invalid/acme/owl", "not on huggingface.co"),
        *((path, "local path") for path in ("/models/owl", "./owl", "../owl", "~/owl", r"C:\models\owl")),
        *((text, "not a valid") for text in ("acme/owl/extra", "acme owl", "acme/o--wl", "acme/..", "a/" + "b" * 97)),
        ("https://huggingface.co/", "not a valid"),
    ],
)
def test_refusals_name_the_cause_and_give_an_example(pasted, cause):
    with pytest.raises(PrefboardError, match=f"{cause}.*{EXAMPLE}"):
        parse_model_id(pasted)


def test_an_explicit_revision_wins_and_is_checked():
    assert parse_model_id("hf.co/acme/owl/tree/old", " new ").revision == "new"
    assert parse_model_id("acme/owl", " ").revision is None
    with pytest.raises(PrefboardError, match="not a valid revision"):
        parse_model_id("acme/owl", "a/../b")


@seeded
@given(
    names,
    names,
    st.sampled_from(["{}", "https://huggingface.co/{}", "www.huggingface.co/{}/", "hf://{}", "hf.co/{}/tree/main?x=1"]),
    st.sampled_from(["{}", " {}\n", '"{}"', "<{}>", "\u200b{}\u00a0", "`{}`"]),
)
def test_every_way_of_pasting_gives_the_same_id(owner, name, form, wrapping):
    model_id = f"x{owner}/{name}X"
    assert parse_model_id(wrapping.format(form.format(model_id))).id == model_id


@seeded
@given(st.text(max_size=30) | st.lists(st.sampled_from([*"/.-_?#%\n a", "hf.co/", "tree", ".git", "b/c"])).map("".join))
def test_any_text_gives_an_id_that_the_hub_accepts_or_a_one_line_refusal(text):
    try:
        parsed = parse_model_id(text)
    except PrefboardError as error:
        assert len(str(error).splitlines()) == 1
    else:
        validate_repo_id(parsed.id)
        assert parse_model_id(*parsed) == parsed
