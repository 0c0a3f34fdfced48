"""What would become of each trigger now, found by deciding it without its arguments."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal, NoReturn, cast

from attrs import frozen

from inner_os.decider.sends import Chain
from inner_os.decider.staleness import chain_rules
from inner_os.decider.steps import Call, attempt
from inner_os.decider.view import View
from inner_os.errors import BadInput
from inner_os.machine import Context, Machine
from inner_os.machine.decide import Refusal, not_offered
from inner_os.machine.expressions.reads import names_in
from inner_os.machine.model import AUTOMATIC, Effect, RuleFault, Snapshot, Transition
from inner_os.text import show


@frozen
class Verdict:
    """`depends` is on its arguments. The `reasons` of `needs_approval` say whose."""

    trigger: str
    verdict: Literal["possible", "needs_approval", "blocked", "depends"]
    reasons: list[str]


class _Depends(BaseException):
    """Not an Exception, which a guard's caller would take for a fault of the guard."""


class _NotGiven:
    """Stands for the arguments. A function that uses it is stopped, and an expression fails."""

    def _used(self, *_: object) -> NoReturn:
        raise _Depends

    __getattribute__ = __getitem__ = __contains__ = __eq__ = __iter__ = __bool__ = _used
    __len__ = __repr__ = _used


def verdict(view: View, stream: str, trigger: str, actor: str) -> Verdict:
    """It raises Overdue if another instance's timer must fire first."""
    machine = view.machine(stream.partition("/")[0])
    instance = view.snapshot(stream) or machine.new_instance()
    if machine.name == "proposal":
        return Verdict(trigger, "blocked", ["a proposal changes only by `approve` or `reject`"])
    if (instance.version or not machine.chart) and not machine.candidates(instance, trigger):
        return Verdict(trigger, "blocked", [not_offered(machine, stream, instance, trigger)])
    try:
        return _decided(view, view.rules(machine.name), stream, instance, Call(trigger, {}, actor))
    except _Depends as depends:
        return Verdict(trigger, "depends", list(depends.args) or ["it depends on the arguments"])
    except BadInput as lack:
        return Verdict(trigger, "depends", [str(lack)])


def _decided(view: View, machine: Machine, stream: str, instance: Snapshot, call: Call) -> Verdict:
    guesses: list[Transition] = []
    if machine.commands[call.trigger]:
        call = Call(call.trigger, cast(Any, _NotGiven()), call.actor)
        machine = _without_arguments(machine, guesses)
    made = attempt(view, machine, stream, instance, call, view.time_of(None, instance.at)[0])
    rules = [] if isinstance(made, Refusal) else list(made.change.rules)
    if not isinstance(made, Refusal) and made.change.sends:
        chain = Chain(view, machine, instance, call, made, [])
        made = view.follow(chain) or made
        rules += chain_rules(chain.terms)
    if isinstance(made, Refusal):
        if guesses:
            raise _Depends
        return Verdict(call.trigger, "blocked", made.reasons)
    needs = [rule.describe(call.actor, world=view) for rule in dict.fromkeys(rules)]
    return Verdict(call.trigger, "needs_approval" if rules else "possible", needs)


def _without_arguments(machine: Machine, guesses: list[Transition]) -> Machine:
    """A transition that one guard rules out is out, whatever the others would need to know."""

    def guard(step: Transition, data: Any, cmd: Any, context: Context) -> str | None:
        failed, open_ = list[str](), list[str]()
        for test, each in zip(machine.spec_of(step).conditions_text(), step.guards, strict=False):
            try:
                failed += filter(None, [each(data, cmd, context)])
            except _Depends:
                # A function is known only by its name, which is no reason by itself.
                is_text = "cmd" in names_in(test)
                open_.append(test if is_text else f"its guard {show(test)} reads the arguments")
            except RuleFault:
                if "cmd" in names_in(test):
                    open_.append(test)
                elif not (failed or open_):
                    raise
        if open_ and not failed:
            raise _Depends(*open_)
        return "; ".join(failed) or None

    def effect(step: Transition, real: Effect, data: Any, cmd: Any, context: Context) -> Any:
        try:
            return real(data, cmd, context)
        except (_Depends, RuleFault):
            if machine.spec_of(step).sends() or AUTOMATIC in machine.by_trigger:
                raise _Depends from None
            guesses.append(step)
            return {}, ()

    steps = [
        step._replace(
            guards=(partial(guard, step),),
            effect=step.effect and partial(effect, step, step.effect),
        )
        for step in machine.transitions
    ]
    classes = machine.classes and machine.classes.without_commands()
    return Machine(
        machine.definition, steps, classes, machine.code, machine.actions, machine.invariants
    )
