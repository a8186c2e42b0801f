from eval_backend.memory import Request, Session
from eval_backend.memory.methods import rag
from eval_backend.running.rounds import Rounds
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_memory import WordEmbedder


def recall(*requests):
    return rag.recall(requests, Rounds(ScriptedEngine(), open_embedder=WordEmbedder), lambda share: None)


def test_the_five_nearest_of_a_user_s_own_passages_are_given_the_newer_first_on_a_tie():
    chatter = [("User", f"weather {n}") for n in range(5)]
    mine = (Session([("User", "red ferry"), *chatter], ["ferry(red)"]), Session([("User", "red ferry")]))
    theirs = (Session([("User", "red ferry now")]),)
    ferry, other, weather = recall(*map(Request, (mine, theirs, mine), ("red ferry", "red ferry", "weather 2")))
    heading, *lines = ferry.context.splitlines()
    assert lines[:3] == ["Session 2, User: red ferry", "Session 1, Calls: ferry(red)", "Session 1, User: red ferry"]
    assert (
        len(lines) == 5 and "now" not in ferry.context and ferry.panels[0].rows[0] == ["2", "0.82", "User: red ferry"]
    )
    assert other.context == f"{heading}\nSession 1, User: red ferry now"
    assert weather.context.splitlines()[1] == "Session 1, User: weather 2"


def test_a_user_with_no_past_retrieves_nothing():
    (recalled,) = recall(Request((), "A ferry."))
    assert recalled.context == rag.HEADING and not recalled.panels[0].rows
