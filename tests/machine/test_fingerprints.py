"""Editing a rule's code is a new revision, and tidying it is not."""

import os
import re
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


GUARD = "def small(order, cmd):\n    return None if {} else 'large'\n"
RECORD = "@dataclass(frozen=True, order=True)\nclass Money:\n    n: int\n"
LIMITS = {
    "own import": "def small(order, cmd):\n    from limits import MOST\n    return MOST",
    "aliased module": "import limits as a\ndef small(order, cmd):\n    b = a\n    return b.MOST",
    "record": f"{RECORD}MOST = Money(@)\n" + GUARD.format("Money(order.total) <= MOST"),
    "record in a dict": f"{RECORD}MOST = {{'eu': Money(@)}}\n" + GUARD.format("MOST['eu'].n"),
    "record's default": "@frozen\nclass Most:\n    n: int = @\n" + GUARD.format("Most().n"),
    "read-only dict": "MOST = MappingProxyType({'eu': @})\n" + GUARD.format("MOST['eu']"),
    "dict filled later": "MOST = {}\nMOST['eu'] = @\n" + GUARD.format("MOST['eu']"),
    "derived": "BASE = @\nMOST = BASE + BASE\n" + GUARD.format("MOST"),
    "method": "class Rules:\n    def most(self): return @\n" + GUARD.format("Rules().most()"),
    "object": "class Rules:\n    def __init__(self, n): self.n = n\n"
    "    def most(self): return self.n\nrules = Rules(@)\n" + GUARD.format("rules.most()"),
    "getter": "class Settings:\n    most = @\ndef get(): return Settings\n"
    + GUARD.format("get().most"),
    "proxy": "class Lazy:\n    def __getattr__(self, name): return {'MOST': @}[name]\n"
    "lazy = Lazy()\n" + GUARD.format("lazy.MOST"),
    "enum's method": "class Tier(Enum):\n    A = 1\n    def most(self): return @\n"
    + GUARD.format("Tier.A.most()"),
    "cached helper": "@cache\ndef most(): return @\n" + GUARD.format("most()"),
    "callable": "@frozen\nclass Under:\n    n: int\n    def __call__(self, order, cmd): self.n\n"
    "small = Under(@)",
    "nested data": "@dataclass\nclass Buyer:\n    @cached_property\n    def most(self): return @\n"
    "@frozen\nclass Order:\n    buyer: Buyer = field(factory=Buyer)\n"
    + GUARD.format("order.buyer.most"),
    "validator": "@frozen\nclass Pay:\n    total: int = field(validator=validators.le(@))",
}
# What a guard may touch that is no constant.
VARYING = {
    "id of the run": "RUN = uuid4().hex\n" + GUARD.format("RUN"),
    "cache": "SEEN = {}\ndef warm(): SEEN[uuid4()] = 1\nwarm()\n" + GUARD.format("SEEN"),
    "property": "class Clock:\n    now = property(lambda _: uuid4())\nclock = Clock()\n"
    + GUARD.format("clock.now"),
    "unbound proxy": "class Lazy:\n    def __getattribute__(self, name): raise RuntimeError\n"
    "g = Lazy()\n" + GUARD.format("g.user or g.MOST or g"),
    "metrics": "class Meter:\n    def __init__(self): self.since = uuid4()\n"
    "    def tick(self): self.last = 1\nmeter = Meter()\n" + GUARD.format("meter.tick()"),
    "arguments": "sys.argv = [uuid4().hex]\n" + GUARD.format("sys.argv"),
}


def with_code(source):
    imports = """
import sys
from functools import cache, cached_property
from types import MappingProxyType
from uuid import uuid4
from attrs import field, frozen, validators
"""
    return fingerprint("first, second =", f"{imports}{source}\nfirst, second =")


@pytest.mark.parametrize("source", LIMITS.values(), ids=LIMITS)
def test_a_limit_is_seen_however_it_is_written(source, monkeypatch):
    def with_limit(limit):
        monkeypatch.setitem(sys.modules, "limits", module(f"MOST = {limit}", "limits"))
        return with_code(re.sub(r"@(?!\w)", str(limit), source))

    assert with_limit(500) == with_limit(500) != with_limit(5000)


@pytest.mark.parametrize("source", VARYING.values(), ids=VARYING)
def test_what_varies_from_run_to_run_is_no_edit(source, monkeypatch):
    monkeypatch.setattr(sys, "argv", [])
    assert with_code(source) == with_code(source)


def test_it_is_the_same_in_every_process_and_version_of_python():
    """Journals store it, so these values hold in every release."""
    Path("shop.py").write_text(f"{SHOP}print(*shop.compile().code[:2])")
    for seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "shop.py"], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        assert printed.split(maxsplit=1) == [
            "642975a647cafa580fc739675526da2d",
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


def test_a_librarys_function_stays_out_whatever_module_it_claims(monkeypatch):
    """From Python 3.13, attrs sets `evolve.__module__` to that of each new class."""
    source = SHOP.replace("dataclass, replace", "dataclass\nfrom attrs import evolve as replace")
    before = module(source).shop.compile().code.fingerprint
    monkeypatch.setattr("attrs.evolve.__module__", "shop")
    assert module(source).shop.compile().code.fingerprint == before
