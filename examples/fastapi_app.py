"""Expense claims in a FastAPI application.

Run it with `uvicorn --app-dir examples fastapi_app:app`.
The journal is INNER_OS_DB: a file, or a postgresql:// URL.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from attrs import asdict
from fastapi import Body, Depends, FastAPI, Header, Request
from fastapi.responses import JSONResponse

from inner_os import (
    Applied,
    AsyncJournal,
    BadInput,
    Conflict,
    Event,
    InnerOSError,
    NotFound,
    Projection,
    Proposed,
    Refused,
    StoreError,
)

log = logging.getLogger("uvicorn.error")


def add_claim(totals: dict[str, Decimal], event: Event) -> dict[str, Decimal]:
    is_claim = event.kind == "applied" and event.stream.startswith("expense/")
    if is_claim and event.details["trigger"] == "submit":
        totals[event.actor] = totals.get(event.actor, 0) + event.details["args"]["amount"]
    return totals


CLAIMED = Projection[dict[str, Decimal]]("claimed", {}, add_claim)


async def tell_payroll(journal: AsyncJournal) -> None:
    """Effects belong in a subscriber: it sees only what is committed, and resumes on restart."""
    while True:
        try:
            async for event in journal.subscribe("payroll"):
                if event.kind == "applied" and event.details["to"] == "accepted":
                    log.info("payroll: %s is accepted", event.stream)
        except StoreError as error:
            log.warning("payroll: %s", error)
        await asyncio.sleep(1)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, AsyncJournal]]:
    async with AsyncJournal(os.environ.get("INNER_OS_DB", "claims.db")) as journal:
        await journal.define(Path(__file__).with_name("expense.yaml"), actor="claims-app")
        payroll = asyncio.create_task(tell_payroll(journal))
        yield {"journal": journal}
        payroll.cancel()


def the_journal(request: Request) -> AsyncJournal:
    journal: AsyncJournal = request.state.journal
    return journal


app = FastAPI(title="Expense claims", lifespan=lifespan)
Books = Annotated[AsyncJournal, Depends(the_journal)]
# A stand-in that believes the caller. Put your application's own sign-in here.
User = Annotated[str, Header(alias="X-User")]
Key = Annotated[str | None, Header(alias="Idempotency-Key")]


def answer(outcome: Applied | Proposed | Refused) -> JSONResponse:
    status = {"applied": 200, "proposed": 202, "refused": 409}[outcome.outcome]
    return JSONResponse({"outcome": outcome.outcome, **asdict(outcome)}, status)


@app.exception_handler(InnerOSError)
def explain(request: Request, error: InnerOSError) -> JSONResponse:
    for kind, status in ((NotFound, 404), (BadInput, 422), (Conflict, 409)):
        if isinstance(error, kind):
            return JSONResponse({"error": str(error)}, status)
    log.error("%s", error)
    return JSONResponse({"error": "the journal is not available"}, 503)


@app.post("/claims/{claim}")
async def submit(
    claim: str,
    amount: Annotated[Decimal, Body(embed=True)],
    books: Books,
    user: User,
    key: Key = None,
) -> JSONResponse:
    stream = f"expense/{claim}"
    return answer(await books.submit(stream, "submit", {"amount": amount}, actor=user, key=key))


@app.post("/claims/{claim}/accept")
async def accept(claim: str, books: Books, user: User, key: Key = None) -> JSONResponse:
    return answer(await books.submit(f"expense/{claim}", "accept", actor=user, key=key))


@app.post("/proposals/{proposal}/approve")
async def approve(proposal: str, books: Books, user: User) -> JSONResponse:
    return answer(await books.approve(proposal, actor=user))


@app.get("/claims/{claim}")
async def read(claim: str, books: Books) -> dict[str, Any]:
    return asdict(await books.state(f"expense/{claim}"))


@app.get("/claimed")
async def claimed(books: Books) -> dict[str, Decimal]:
    return await books.project(CLAIMED)
