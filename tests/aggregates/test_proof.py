from inner_os.aggregates.proof import Amend, Cite, Declare, Status, proof
from inner_os.testing import given


def test_a_claim_is_proven_only_by_an_approved_citation():
    scenario = given(proof).when(Cite("the tag")).then_refused("does not exist")
    scenario.when(Declare("Version 1 is out")).then(Status.UNPROVEN)
    scenario.when(Cite(" ")).then_refused("empty")
    scenario.when(Cite("the tag"), actor="ana").then_proposed(Status.PROVEN)
    scenario.when_approved("ana").then(Status.PROVEN, evidence="the tag")
    scenario.when(Cite("another")).then_refused("final")


def test_rewording_a_proven_claim_keeps_the_words_that_were_approved():
    scenario = given(proof, Declare("Version 1 is out")).when(Cite("the tag")).when_approved("ana")
    scenario.when(Amend("Version 2 is out"))
    scenario.then(Status.PROVEN, says="Version 2 is out", proven_as="Version 1 is out")
