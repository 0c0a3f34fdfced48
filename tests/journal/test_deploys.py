"""Two versions of an application write to one journal while a new machine ships."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import assert_sound, group, module, passed

from inner_os import BadInput, Journal, VersionSkew

SHOP = """
from enum import Enum
from attrs import evolve, frozen
from inner_os.machine import Approval, machine

Status = Enum("Status", ["new", "paid", "refunded"])

@frozen
class Order1:
    total: int = 0

@frozen
class Order2:
    amount: int = 0
    currency: str = "USD"

@frozen
class Pay:
    n: int

@frozen
class Refund:
    pass

def version(first, field, **more):
    def small(order, _):
        return None if getattr(order, field) <= 500 else "large"

    finance = Approval(group="finance", count=2, watch=[field])
    return (
        machine("order", Status.new, first, **more)
        .on(Pay, Status.new, Status.paid, update=lambda order, pay: evolve(order, **{field: pay.n}))
        .on(Refund, Status.paid, Status.refunded, guards=[small])
        .on(Refund, Status.paid, Status.refunded, approval=finance)
    )

v1 = version(Order1(), "total")
v2 = version(Order2(), "amount", renamed_fields={"total": "amount"}, upgrade={"currency": "'EUR'"})
"""
POD = """
import itertools, sys
from inner_os import Journal
from shop import *

location, name = sys.argv[1:]
ours, field = {"old": (v1, "total"), "new": (v2, "amount")}[name]
with Journal(location, machines=[v1, v2]) as journal:
    for n in itertools.count():
        order = journal.open(ours, f"{name}-{n}")
        assert order.submit(Pay(900)).outcome == "applied"
        assert getattr(order.state().data, field) == 900
        assert order.submit(Refund(), actor="sam").outcome == "proposed"
        print(n, flush=True)
        if not sys.stdin.readline():
            break
"""


def test_two_processes_keep_writing_through_a_deploy(location):
    def start(name):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        return subprocess.Popen([sys.executable, "-c", POD, location, name], **pipes)

    def five_orders():
        for pod in (old, new):
            pod.stdin.write("\n" * 5)
        return [[int(pod.stdout.readline()) for _ in range(5)][-1] for pod in (old, new)]

    Path("shop.py").write_text(SHOP)
    shop = module(SHOP)
    with Journal(location) as journal:
        group(journal, "finance", "ana", "bo")
        journal.define(shop.v1)
        with start("old") as old, start("new") as new, ThreadPoolExecutor() as pool:
            five_orders()
            refund = journal.pending()[0]
            journal.approve(refund.id, actor="ana")
            asked = journal.define(shop.v2, actor="dev")
            assert journal.submit("order/own", "pay", {"n": 900}).outcome == "applied"
            meanwhile = pool.submit(five_orders)
            assert passed(journal, asked, "ana", "bo").makes_stale == 0
            meanwhile.result()
            assert five_orders() == [14, 14]
            assert [pod.stdout.readline() for pod in (old, new)] == ["15\n", "15\n"]
        assert (old.returncode, new.returncode) == (0, 0)

        passed(journal, journal.submit("inner-os.group/finance", "add", {"member": "di"}), "bo")
        assert journal.approve(refund.id, actor="di").state == "refunded"
        assert journal.state(refund.stream).data == {"amount": 900, "currency": "EUR"}
        assert journal.state("order/old-15").data == {"amount": 900, "currency": "USD"}
        assert [each.stale for each in journal.pending()] == [False] * 31
        assert_sound(journal)


def test_with_neither_version_a_write_is_an_error_and_a_read_works(journal, location):
    shop = module(SHOP)
    group(journal, "finance", "ana", "bo")
    journal.open(shop.v1, "1").submit(shop.Pay(900))
    with Journal(location, machines=[shop.v1]) as old, Journal(location, machines=[shop.v2]) as new:
        with pytest.raises(VersionSkew):
            new.submit("order/1", "refund")
        passed(new, new.define(shop.v2, actor="dev"), "ana", "bo")
        with pytest.raises(VersionSkew) as raised:
            old.submit("order/1", "refund")
        assert isinstance(raised.value, BadInput)
        assert old.open(shop.v1, "1").state().data == shop.Order1(900)
        assert new.submit("order/1", "refund").outcome == "proposed"
