import pytest
from support import ORDER


@pytest.fixture
def shop(audited):
    """examples/order.yaml, with order/1 placed for 900 and paid."""
    audited.define(ORDER)
    audited.submit("order/1", "place", {"total": 900}, actor="sam", at="2026-01-01T09:00Z")
    audited.submit("order/1", "pay", actor="sam", at="2026-01-02T09:00Z")
    return audited
