"""Random charts, and a slow interpreter of them that shares no code with the product.

The interpreter goes by appendix D of the SCXML recommendation, a function for each of its own.
Every exit, transition and entry adds to the field `trace`, so their order is compared too.
"""

from itertools import count

TRIGGERS = ["a", "b", "c"]


class Node:
    def __init__(self, name, kind, parent):
        self.name, self.kind, self.parent = name, kind, parent
        self.children, self.histories, self.steps = [], [], []
        self.final, self.first, self.acts = False, [], False

    def above(self):
        return [self.parent, *self.parent.above()] if self.parent else []

    def walk(self):
        for child in self.children:
            yield child
            yield from child.walk()

    @property
    def path(self):
        return "/".join(each.name for each in reversed([self, *self.above()][:-1]))


class Step:
    def __init__(self, number, trigger, source, targets, test=None, done=False):
        self.number, self.trigger, self.source, self.targets = number, trigger, source, targets
        self.test, self.done = test, done


def random_chart(rng):
    """The root of a tree, and the same as a definition. It may fail the static checks."""
    names, root = (f"s{n}" for n in count()), Node("", "compound", None)
    _grow(rng, root, names, 0)
    states = list(root.walk())
    for node in (root, *states):
        if node.kind == "compound" and rng.random() < 0.4:
            node.first = [s for s in _together(rng, node, []) if node.parent or not s.final]
        for history in node.histories:
            history.first = _together(rng, node, [], deep=history.kind == "deep")
    sources = [each for each in states if not each.final]
    histories = [each for node in states for each in node.histories]
    steps = []

    def add(trigger, source, targets, test=None, done=False):
        steps.append(Step(len(steps) + 1, trigger, source, targets, test, done))
        source.steps.append(steps[-1])

    for source in rng.choices(sources, k=2 * len(states)):
        trigger = rng.choice([*TRIGGERS, *TRIGGERS, None])
        done = _can_finish(source) and rng.random() < 0.5
        if any(each.trigger == trigger and not each.test for each in source.steps):
            continue
        targets = [] if trigger and rng.random() < 0.1 else _together(rng, root, histories)
        tests = [("count", rng.randrange(3)), ("in", rng.choice(states))]
        add(trigger, source, targets, rng.choice(tests + [None] * 2 * bool(trigger or done)), done)
    # So that every state is reachable.
    for state in states:
        if not state.children:
            for source in (each for each in root.children if not each.final):
                add(f"to {state.name}", source, [state])
    return root, {
        "name": "m",
        "states": [_entry(each) for each in root.children],
        "initial": [each.name for each in root.first or root.children[:1]],
        "data": {"trace": "", "count": 0},
        "transitions": [_transition(each) for each in steps],
    }


def _grow(rng, node, names, depth):
    for place in range(rng.randint(2, 3)):
        kinds = ["atomic"] * (1 + 2 * depth) + ["compound", "compound", "parallel"] * (depth < 3)
        child = Node(next(names), rng.choice(kinds), node)
        node.children.append(child)
        child.acts = rng.random() < 0.5
        if child.kind != "atomic":
            _grow(rng, child, names, depth + 1)
            if rng.random() < 0.5:
                child.histories.append(Node(next(names), rng.choice(["shallow", "deep"]), child))
        elif node.kind == "compound" and place:
            child.final = rng.random() < (0.4 if depth else 0.1)


def _together(rng, within, histories, deep=True):
    """One state, and often another that can be active with it."""
    inside = list(within.walk()) if deep else within.children
    first = rng.choice(inside + histories * 2)
    others = [each for each in inside if first in inside and _are_orthogonal(first, each)]
    return [first, rng.choice(others)] if others and rng.random() < 0.4 else [first]


def _are_orthogonal(one, other):
    if one is other or one in other.above() or other in one.above():
        return False
    return next(each for each in one.above() if each in other.above()).kind == "parallel"


def _can_finish(node):
    if node.kind == "parallel":
        return all(map(_can_finish, node.children))
    return any(each.final for each in node.children)


def _traced(mark):
    return {"trace": f"data.trace + '{mark} '"}


def _entry(node):
    entry, first = {"name": node.name}, [each.name for each in node.first]
    if node.kind in ("shallow", "deep"):
        return entry | {"history": node.kind, "default": first}
    if node.children:
        key = "parallel" if node.kind == "parallel" else "children"
        entry[key] = [_entry(each) for each in (*node.children, *node.histories)]
    if node.acts:
        entry["on_enter"] = {"set": _traced(f">{node.name}")}
        entry["on_exit"] = {"set": _traced(f"<{node.name}")}
    return entry | ({"initial": first} if first else {}) | ({"final": True} if node.final else {})


def _transition(step):
    entry = {"source": step.source.name, "dest": [each.name for each in step.targets] or None}
    entry["set"] = _traced(step.number) | {"count": "data.count + 1"}
    match step.test:
        case ("count", rest):
            entry["conditions"] = [f"data.count % 3 == {rest}"]
        case ("in", state):
            entry["conditions"] = [f"in_state('{state.name}')"]
    return entry | ({"trigger": step.trigger} if step.trigger else {}) | {"done": step.done}


class Interpreter:
    def __init__(self, root):
        self.root, self.order = root, list(root.walk())
        self.active, self.history, self.trace, self.count = set(), {}, "", 0

    def leaves(self):
        return [each.path for each in self.order if each in self.active and not each.children]

    def send(self, trigger):
        """False, and nothing changed, if no transition takes it or it never comes to rest."""
        before, self.steps = (set(self.active), dict(self.history), self.trace, self.count), 0
        if not self.active:
            self.enter([Step(0, None, self.root, self.root.first or self.root.children[:1])])
        if self.settle() and self.microstep(trigger) and self.settle():
            return True
        self.active, self.history, self.trace, self.count = before
        return False

    def settle(self):
        while self.steps <= 100 and self.microstep(None):
            pass
        return self.steps <= 100

    def microstep(self, trigger):
        if not (steps := self.select(trigger)):
            return False
        self.steps += 1
        exits = set().union(*map(self.exits, steps))
        left = [each for each in reversed(self.order) if each in exits]
        domains = [self.domain(step) for step in steps if step.targets]
        for state in left:
            for history in state.histories:
                deep = [s for s in state.walk() if not s.children]
                kept = deep if history.kind == "deep" else state.children
                self.history[history] = [each for each in kept if each in self.active]
        for state in left:
            self.trace += f"<{state.name} " * state.acts
            self.active.remove(state)
        for step in steps:
            self.trace, self.count = f"{self.trace}{step.number} ", self.count + 1
        self.enter([step for step in steps if step.targets], domains)
        return True

    def select(self, trigger):
        enabled = []
        for leaf in (each for each in self.order if each in self.active and not each.children):
            offered = (step for state in (leaf, *leaf.above()) for step in state.steps)
            step = next((s for s in offered if s.trigger == trigger and self.holds(s)), None)
            enabled += [step] if step and step not in enabled else []
        kept = []
        for new in enabled:
            rivals = [old for old in kept if self.exits(old) & self.exits(new)]
            if all(old.source in new.source.above() for old in rivals):
                kept = [old for old in kept if old not in rivals] + [new]
        return kept

    def holds(self, step):
        if step.done and not self.is_done(step.source):
            return False
        match step.test:
            case ("count", rest):
                return self.count % 3 == rest
            case ("in", state):
                return state in self.active
        return True

    def is_done(self, state):
        if state.kind == "parallel":
            return all(map(self.is_done, state.children))
        return any(each.final and each in self.active for each in state.children)

    def effective(self, targets):
        for state in targets:
            if state.kind in ("shallow", "deep"):
                yield from self.history.get(state) or self.effective(state.first)
            else:
                yield state

    def domain(self, step):
        targets = list(self.effective(step.targets))
        around = (each for each in step.source.above() if each.kind == "compound")
        return next((a for a in around if all(a in t.above() for t in targets)), self.root)

    def exits(self, step):
        return self.active.intersection(self.domain(step).walk() if step.targets else ())

    def enter(self, steps, domains=None):
        self.entering = set()
        for step, domain in zip(steps, domains or [self.root] * len(steps), strict=True):
            self.add(step.targets, domain)
        for state in (each for each in self.order if each in self.entering):
            self.active.add(state)
            self.trace += f">{state.name} " * state.acts

    def add(self, targets, domain):
        targets = list(self.effective(targets))
        for state in targets:
            self.add_descendants(state)
        for state in targets:
            for above in state.above()[: state.above().index(domain)]:
                self.entering.add(above)
                self.add_regions(above)

    def add_descendants(self, state):
        self.entering.add(state)
        if state.kind == "compound":
            self.add(state.first or state.children[:1], state)
        self.add_regions(state)

    def add_regions(self, state):
        for region in state.children if state.kind == "parallel" else ():
            if not any(each is region or region in each.above() for each in self.entering):
                self.add_descendants(region)
