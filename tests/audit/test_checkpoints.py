import json
from pathlib import Path

import pytest
from ssh import keygen
from support import EXPENSE, sql

from inner_os import Journal, StoreError
from inner_os.audit import checkpoint, replay, verify
from inner_os.audit.checkpoints import MerkleTree

# The test data of Certificate Transparency's reference implementation of RFC 6962.
LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657"]
LEAVES += ["606162636465666768696a6b6c6d6e6f"]
ROOTS = [
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
    "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
    "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
    "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
]


@pytest.mark.parametrize("size", range(9))
def test_the_root_is_that_of_the_published_vectors(size):
    tree = MerkleTree()
    for leaf in LEAVES[:size]:
        tree.add(bytes.fromhex(leaf))
    assert tree.root() == ROOTS[size]


def claims(journal, *amounts):
    journal.define(EXPENSE)
    for number, amount in enumerate(amounts):
        journal.submit(f"expense/{number}", "submit", {"amount": amount})
    return checkpoint(journal)


def test_a_checkpoint_holds_after_more_events_and_an_erasure(varied):
    earlier = checkpoint(varied)
    varied.submit("expense/1", "pay")
    varied.erase("maria")
    assert verify(varied, checkpoint=earlier).ok
    assert checkpoint(varied).size == earlier.size + 2


def test_only_a_checkpoint_finds_a_history_that_was_cut_short(db):
    with Journal(db) as journal:
        earlier = claims(journal, 1, 2, 3)
        sql(db, "DELETE FROM stored_events WHERE position = 5")
        with pytest.raises(StoreError, match="after 4 are missing"):
            checkpoint(journal)
        replay(journal, rebuild=True)
        assert verify(journal).ok
        (found,) = verify(journal, checkpoint=earlier).problems
    assert (found.position, found.problem) == (
        5,
        "the events end at 4, but the checkpoint covers 5",
    )


def test_only_a_checkpoint_finds_a_history_that_was_rewritten_whole(journal):
    with Journal(":memory:") as original:
        earlier = claims(original, 1, 2)
    claims(journal, 1, 9, 3)
    assert verify(journal).ok
    assert [each.position for each in verify(journal, checkpoint=earlier).problems] == [4]


def test_a_broken_chain_gets_no_checkpoint(varied_file, db):
    sql(db, "UPDATE stored_events SET topic = 'note' WHERE position = 3")
    with pytest.raises(StoreError, match="at event 3"):
        checkpoint(varied_file)


def test_a_signature_covers_size_and_root_and_can_be_demanded(expenses, cli):
    keygen("ana"), keygen("mallory")
    plain = cli("checkpoint", "--json").json
    assert plain.keys() == {"size", "root", "path"}
    signed = cli("checkpoint", "--key-file", "ana", "--json").json
    expenses.submit("expense/1", "submit", {"amount": 1})

    def code(document, *more):
        Path("kept.json").write_text(json.dumps(document), "utf-16")
        return cli("verify", "--checkpoint", "kept.json", *more).code

    assert code(plain) == code(signed) == code(signed, "--signer", "ana.pub") == 0
    assert code(signed | cli("checkpoint", "--json").json) == 1
    assert code(signed, "--signer", "mallory.pub") == code(plain, "--signer", "ana.pub") == 1


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"size": 2}',
        '{"size": 2, "root": "ab"}',
        f'{{"size": -1, "root": "{ROOTS[0]}"}}',
        f'{{"size": 2, "size": 0, "root": "{ROOTS[0]}"}}',
    ],
)
def test_a_file_that_is_no_checkpoint_is_bad_input(expenses, cli, text):
    Path("kept.json").write_text(text)
    ran = cli("verify", "--checkpoint", "kept.json")
    assert ran.code == 2 and "not a checkpoint" in ran.err
