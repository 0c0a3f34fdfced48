"""Editing a rule's code is a new revision, and tidying it is not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import assert_sound, forge, module, passed

from inner_os import InvalidDefinition, Journal, VersionSkew
from inner_os.audit import verify

SHOP = """
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from functools import partial
from types import SimpleNamespace

from inner_os.machine import machine

Status = Enum("Status", ["new", "paid", "refunded"])
LIMIT = 500
FEES = {"card": Decimal("1.5")}
settings = SimpleNamespace(SLACK=0)


@dataclass(frozen=True)
class Order:
    total: int = 0

    def is_free(self):
        return self.total == 0


@dataclass(frozen=True)
class Pay:
    total: int


@dataclass(frozen=True)
class Refund:
    pass


def net(order, rate=1):
    return order.total * rate - FEES["card"]


def small(order, cmd):
    return None if net(order) <= LIMIT + settings.SLACK or order.is_free() else f"{order.total:>5}"


def above(floor):
    def guard(order, cmd):
        return None if all(n > floor for n in [cmd.total]) else "too low"

    return guard


def at_most(most, order, cmd):
    return None if cmd.total <= most else "too high"


def unused():
    return 1


first, second = lambda o, c: replace(o, total=c.total), lambda o, c: replace(o, total=-1)
shop = (
    machine("shop", Status.new, Order())
    .on(Pay, Status.new, Status.paid, guards=[above(-7), partial(at_most, 9999)], update=first)
    .on(Refund, Status.paid, Status.refunded, guards=[small])
    .on(Refund, Status.paid, Status.refunded, approval=True)
)
"""
EDITS = {
    "constant": ("LIMIT = 500", "LIMIT = 5000"),
    "operator": ("<= LIMIT", ">= LIMIT"),
    "entry of a dict": ('"1.5"', '"1500"'),
    "attribute": ("SLACK=0", "SLACK=4500"),
    "helper": ("total * rate", "total // rate"),
    "default": ("rate=1", "rate=0"),
    "method": ("self.total == 0", "self.total >= 0"),
    "closure": ("above(-7)", "above(-8)"),
    "partial": ("9999", "99999"),
    "lambda": ("total=c.total)", "total=c.total // 10)"),
}
TIDYING = {
    "comment": ("def small(order, cmd):", "# Why.\n\n\ndef small(order, cmd):  # noqa"),
    "docstring": ("def small(order, cmd):", 'def small(order, cmd):\n    """Why."""'),
    "layout": ('order.total * rate - FEES["card"]', "(\n(order.total*rate)\n - FEES['card'])"),
    "annotations": ("def small(order, cmd):", "def small(order: Order, cmd) -> str | None:"),
    "other code": ("return 1", "return 2"),
    "the next lambda": ("total=-1", "total=-2"),
}


def edited(old="", new=""):
    assert old in SHOP
    return module(SHOP.replace(old, new)).shop


def fingerprint(*edit):
    return edited(*edit).compile().code.fingerprint


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_changes_the_fingerprint(edit):
    assert fingerprint(*edit) != fingerprint()


@pytest.mark.parametrize("edit", TIDYING.values(), ids=TIDYING)
def test_tidying_does_not(edit):
    assert fingerprint(*edit) == fingerprint()


def test_it_is_the_same_in_every_process_and_version_of_python():
    """Journals store it, so these values hold in every release."""
    Path("shop.py").write_text(f"{SHOP}print(*shop.compile().code[:2])")
    for seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "shop.py"], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        assert printed.split(maxsplit=1) == [
            "80a399e8d8952f3c8460d35c5e410add",
            "{'': '269bdebbbe0f', 'total': '0cacb8e87c1f'}\n",
        ]


def test_a_raised_limit_decides_nothing_until_it_is_approved(location):
    old, new = edited(), edited(*EDITS["constant"])
    with Journal(location, machines=[old]) as journal:
        journal.submit("shop/1", "pay", {"total": 900})
        assert journal.define(edited(*TIDYING["layout"])).repeat
    with Journal(location, machines=[new]) as journal:
        asked = journal.define(new, actor="dev")
        with pytest.raises(VersionSkew, match="differs from its definition"):
            journal.submit("shop/1", "refund")
        assert journal.state("shop/1").state == "paid"
        assert passed(journal, asked, "bo").version == 2
        assert journal.submit("shop/1", "refund").outcome == "applied"
        assert_sound(journal)


def test_an_expression_guard_is_stored_and_verified_without_the_code(journal, location):
    journal.define(edited("guards=[small]", 'guards=["data.total <= 500"]'))
    journal.submit("shop/1", "pay", {"total": 900})
    assert journal.submit("shop/1", "refund").outcome == "proposed"
    step = {"trigger": "refund", "args": {}, "transition": 2, "changes": {}, "version": 2}
    position = forge(journal, "shop/1", "applied", step | {"from": "paid", "to": "refunded"})
    with Journal(location) as bare:
        assert "data.total <= 500" in str(bare.machine("shop").definition)
        assert [each.position for each in verify(bare).problems] == [position]


def test_a_misspelt_expression_guard_fails_when_declared():
    with pytest.raises(InvalidDefinition, match='did you mean "total"'):
        edited("guards=[small]", 'guards=["data.totl <= 500"]')
