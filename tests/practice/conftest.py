import pytest
from model_server import model

from inner_os.practice import Practice

__all__ = ["model"]


@pytest.fixture
def practice(journal):
    return Practice(journal)
