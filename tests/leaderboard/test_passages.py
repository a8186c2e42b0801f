import random

from leaderboard.passages import FOLD_OVER, Span, cut, differing_lines


def test_pieces_join_to_the_text_and_carry_the_styles_of_their_spans():
    draw = random.Random(0)
    for _ in range(300):
        text = "".join(draw.choices(["word", " ", "\n", "\n\n", "中", "x" * 300], k=draw.choice((0, 3, 40))))
        ends = [sorted(draw.randint(-2, len(text) + 2) for _ in "se") for _ in range(draw.randrange(4))]
        spans = [Span(*pair, draw.choice(("judge", "match")), "label") for pair in ends]
        pieces = cut(text, spans)
        assert "".join(piece.text for piece in pieces) == text
        valid = [span for span in spans if span.start >= 0 and span.end <= len(text)]
        wanted = [{span.style for span in valid if span.start <= at < span.end} for at in range(len(text))]
        assert [set(piece.styles) for piece in pieces for _ in piece.text] == wanted
        assert all(piece.text and not (piece.folded and piece.styles) for piece in pieces)
        assert all(len(piece.text) <= FOLD_OVER for piece in pieces if not (piece.folded or piece.styles))


def test_only_the_lines_that_differ_are_marked():
    text = "same\r\nmine\r\nalso mine\r\nsame again"
    spans = differing_lines(text, "same\r\ntheirs\r\nsame again")
    assert [text[span.start : span.end] for span in spans] == ["mine\r\nalso mine"]
