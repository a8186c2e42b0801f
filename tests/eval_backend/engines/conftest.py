import pytest

from tests.support.tiny_models import save_base_model, save_chat_model, save_seq2seq_model


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    return save_chat_model(tmp_path_factory.mktemp("chat"))


@pytest.fixture(scope="session")
def base_model(tmp_path_factory):
    return save_base_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def seq2seq_model(tmp_path_factory):
    return save_seq2seq_model(tmp_path_factory.mktemp("seq2seq"))
