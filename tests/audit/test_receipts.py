import json
import random
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from ssh import keygen
from support import ROOT, make, step

from inner_os import BadInput, Journal, SigningKey, audit
from inner_os.audit.checkpoints import MerkleTree, inclusion_paths, root_from
from inner_os.journal.journal import engine_of

FILE = Path("receipt.json")
SCRIPT = runpy.run_path(str(ROOT / "scripts/verify_export.py"))


def passes(content=None):
    """Both verifiers' answer, which must be the same."""
    if content is not None:
        FILE.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    ok = audit.verify_receipt(FILE).ok
    assert SCRIPT["main"](str(FILE)) == (0 if ok else 1)
    return ok


def receipt_of(journal, stream, **options):
    audit.receipt(journal, stream, FILE, **options)
    assert passes()
    return json.loads(FILE.read_bytes())


def with_events(document, events):
    """As its maker could write it."""
    listed = " ".join([str(document["checkpoint"]["size"]), *(each["hash"] for each in events)])
    return document | {"events": events, "digest": SCRIPT["sha256"](listed.encode()).hexdigest()}


def kinds(document):
    return [each["kind"] for each in document["events"]]


def test_a_receipt_is_checked_with_no_journal(varied, cli):
    Path("kept.json").write_text(cli("checkpoint", "--json").out)
    varied.submit("expense/2", "pay")
    made = cli("receipt", "expense/2", FILE, "--checkpoint", "kept.json", "--json").json
    assert made["warnings"] == ["left out, as newer than the checkpoint: 1 event"]
    document = json.loads(FILE.read_bytes())
    assert kinds(document) == ["defined", "applied", "proposed", "approved", "applied"]
    assert document["events"][1]["event"]["args"]["amount"] == {"$decimal": "120"}
    assert FILE.stat().st_mode & 0o077 == 0

    check = "verify", "--receipt", FILE, "--checkpoint", "kept.json", "--db", "none.db", "--json"
    assert cli(*check).json == {"ok": True, "events": 5, "problems": [], "warnings": []}
    assert not Path("none.db").exists()
    script = [sys.executable, "-I", "-S", ROOT / "scripts/verify_export.py", FILE, "kept.json"]
    assert subprocess.run(script).returncode == 0

    assert cli("receipt", "expense/2", FILE).code == 0
    assert "one that you trust" in cli("verify", "--receipt", FILE).out
    assert (cli(*check).code, subprocess.run(script).returncode) == (1, 1)


def test_a_change_to_any_one_byte_shows(db):
    with Journal(db) as journal:
        steps = [step("go", "a", "b", approval=True)]
        journal.define(make(steps, ["a", "b"], commands={"go": {"x": "list"}}))
        asked = journal.submit("m/1", "go", {"x": [0.1 + 0.2, True, "é"]}, actor="ana")
        journal.approve(asked.proposal, actor="bo")
        document = receipt_of(journal, "m/1")
    # Space between the values says nothing.
    whole = json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode()
    assert passes(whole)
    # Every byte of the last event and after it, and a sample of the others.
    last = whole.rindex(b'{"position"')
    for place in (*range(0, last, 17), *range(last, len(whole))):
        byte = whole[place]
        changed = byte ^ (32 if chr(byte).isalpha() and place % 2 else 1)
        assert not passes(whole[:place] + bytes([changed]) + whole[place + 1 :]), whole[: place + 1]


def test_it_may_be_reformatted_but_nothing_may_be_added(db):
    with Journal(db) as journal:
        journal.define(make([step("go", "a", "b")], ["a", "b"], commands={"go": {"x": "list"}}))
        floats = [1.5 * 10.0**power for power in range(-30, 30)]
        journal.submit("m/1", "go", {"x": [1, "\u202e\x9b", *floats]})
        document = receipt_of(journal, "m/1")
    assert FILE.read_text().isascii()
    text = json.dumps(document, sort_keys=True, indent=1).replace("\n", "\r\n")
    assert all(passes(text.encode(encoding)) for encoding in ("utf-8-sig", "utf-16"))
    text = json.dumps(document)
    for old, new in [
        ('"x": [1,', '"x": [true,'),
        ('"x": [1,', '"x": [1.0,'),
        ('"to": "b"', '"to": "paid", "to": "b"'),
        *((key, f'"paid": true, {key}') for key in ('"to"', '"path"', '"root"', '"digest"')),
    ]:
        assert old in text and not passes(text.replace(old, new).encode())


def test_an_event_that_is_left_out_or_brought_in_shows(varied):
    other = receipt_of(varied, "expense/3")["events"]
    whole = (document := receipt_of(varied, "expense/2"))["events"]
    for place in range(len(whole)):
        rest = whole[:place] + whole[place + 1 :]
        assert not passes(document | {"events": rest})
        # The end of a stream is what a receipt cannot prove.
        assert passes(with_events(document, rest)) == (place == len(rest))
    for events in (
        [each for each in whole if not each["stream"].startswith("proposal/")],
        whole[:1],
        sorted([*whole, other[2]], key=lambda each: each["position"]),
        *(
            [
                {k: v for k, v in e.items() if e is not it or k not in ("body", "event")}
                for e in whole
            ]
            for it in whole
        ),
    ):
        assert not passes(with_events(document, events))
    assert not passes(document | {"stream": "expense/3"})


def test_every_instance_has_a_receipt_and_none_names_another(varied):
    names = ["expense/1", "expense/2", "expense/3", "expense/4", "m/1"]
    for stream in names:
        text = json.dumps(receipt_of(varied, stream))
        assert [name for name in names if name in text] == [stream]


def test_a_persons_receipt_stays_sealed(varied):
    document = receipt_of(varied, "diary/maria")
    assert kinds(document) == ["defined", "sealed", "sealed"]
    with engine_of(varied).read() as session:
        key = session.people.with_id("maria").key
    assert not any(each in FILE.read_text() for each in ("maria", "secret", key.hex()))


def test_a_chain_gives_no_other_instance_away(audited):
    send = [{"to": "'till/hidden'", "trigger": "take"}]
    audited.define(make([step("take", "a", "=", approval=True)], ["a"], name="till"))
    audited.define(make([step("go", "a", "=", send=send), step("look", "a", "=")], ["a"]))
    audited.submit("m/1", "look")
    audited.approve(audited.submit("m/1", "go", actor="ana").proposal, actor="bo")
    audited.submit("m/1", "go", actor="ana")

    assert len(audit.receipt(audited, "m/1", FILE).warnings) == 2
    document = receipt_of(audited, "m/1")
    assert kinds(document) == ["defined", "applied", "proposed", "approved", "applied"]
    assert "till/hidden" not in json.dumps(document["events"][1:])
    assert "only its hash" in audit.verify_receipt(FILE).warnings[0].problem
    assert kinds(receipt_of(audited, "till/hidden")) == ["defined", "applied"]
    assert "m/1" not in FILE.read_text()


def test_it_carries_its_checkpoints_signature(varied):
    signed = audit.checkpoint(varied, key=SigningKey("bo"))
    bo, eve = Path("bo.pub").read_text(), keygen("eve")
    document = receipt_of(varied, "m/1", checkpoint=signed)
    assert [audit.verify_receipt(FILE, signer=each).ok for each in (bo, eve)] == [True, False]
    document["checkpoint"]["signature"]["public_key"] = eve
    FILE.write_text(json.dumps(document))
    assert not audit.verify_receipt(FILE, checkpoint=signed).ok
    receipt_of(varied, "m/1")
    assert not audit.verify_receipt(FILE, signer=bo).ok
    assert audit.verify_receipt(FILE, checkpoint=signed, signer=bo).ok


def test_no_receipt_is_written_that_could_not_be_checked(varied, cli):
    for stream in ("expense/9", "diary/gone", "expnse/1", "definition:expense", "proposal/1"):
        assert cli("receipt", stream, FILE).code == 2
    now = audit.checkpoint(varied)
    for size, root in [(now.size - 1, now.root), (now.size + 1, now.root), (0, now.root)]:
        with pytest.raises(BadInput):
            audit.receipt(varied, "expense/1", FILE, checkpoint=audit.Checkpoint(size, root))
    assert not FILE.exists()
    assert cli("verify", "--receipt", FILE).code == 2


def test_paths_lead_to_the_root_in_a_tree_of_any_size():
    tree, leaves = MerkleTree(), []
    for size in range(1, 35):
        leaves.append(random.Random(size).randbytes(32))
        tree.add(leaves[-1])
        root, paths = inclusion_paths(bytearray(b"".join(leaves)), range(size))
        assert root == tree.root()
        for index, (leaf, path) in enumerate(zip(leaves, paths, strict=True)):
            assert root_from(leaf, index, size, path) == root
            assert root_from(leaf, index + 1, size, path) != root
            assert SCRIPT["root_from"](leaf, index, size, [*map(bytes.fromhex, path)]).hex() == root
