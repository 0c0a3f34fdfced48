"""`serve`, `mcp` and `sweep`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from inner_os import BadInput
from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.text import counted
from inner_os.web import tokens


@contextmanager
def _needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise BadInput(
            f"`{extra}` needs more libraries ({error}); "
            f"install them with: pip install 'inner-os[{extra}]'"
        ) from None


@command("serve", "serve", "serve --host 0.0.0.0 --allow-host approvals.example.org")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="Default: 8000. 0 takes a free one."
)
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: loopback.")
@click.option(
    "--allow-host", "hosts", metavar="NAME", multiple=True, help="Another name to answer as."
)
def serve(settings: Settings, port: int, host: str, hosts: tuple[str, ...]) -> None:
    """Serve the HTTP API and the web console, and fire timers."""
    with _needing("serve"):
        from inner_os.web import server
    journal = settings.journal()

    def announce(url: str) -> None:
        if settings.as_json:
            print_json({"url": url})
        else:
            say(styled("serving: ", "green", bold=True), url)
            if not tokens.valid(journal):
                hint("nobody can sign in yet: inner-os token add NAME --role approve")
            if not url.startswith(("http://127.", "http://localhost:", "http://[::1]")):
                hint("this is plain HTTP: put a proxy with TLS before it, or tokens can be read")
            hint("Ctrl-C stops it")
        sys.stdout.flush()

    server.serve(journal, host, port, hosts, _shell_options(settings), announce)


def _shell_options(settings: Settings) -> list[str]:
    location, app = settings.location(), settings.app or os.environ.get("INNER_OS_APP")
    # A URL may hold a password, so an approver brings their own in INNER_OS_DB.
    db = [] if "://" in location else ["--db", os.path.abspath(os.path.expanduser(location))]
    return [*db, *(["--app", app] if app else [])]


@command("mcp", "mcp --db /srv/app/journal.db --actor reviewer")
def mcp(settings: Settings) -> None:
    """Let an agent read and propose, over MCP.

    It speaks on standard input and output, and proposes as "agent:" and the actor's name.
    """
    with _needing("mcp"):
        from inner_os.web import agent
    name = settings.actor
    if name is None:
        name = os.environ.get("INNER_OS_ACTOR") or "mcp"
    agent.server(settings.journal(), name).run()


@command("sweep", "sweep --dry-run")
@click.option("--dry-run", is_flag=True, help="Only say who would be erased.")
@click.option("--force", is_flag=True, help="Go on even if most users seem to be gone.")
def sweep(settings: Settings, dry_run: bool, force: bool) -> None:
    """Erase the people whom Clerk no longer has.

    It reads CLERK_SECRET_KEY and CLERK_API_URL.
    """
    from inner_os.web import sweeps
    from inner_os.web.clerk import Clerk

    clerk, journal = Clerk(), settings.journal()
    checked, gone = sweeps.sweep(journal, clerk, actor=settings.actor, dry_run=dry_run, force=force)
    if settings.as_json:
        print_json({"checked": checked, "erased": len(gone), "dry_run": dry_run})
        return
    done = "would erase" if dry_run else "erased"
    say(f"checked {counted(checked, 'user')} with Clerk, and {done} {len(gone) or 'nobody'}")
    for user in gone if dry_run else ():
        say(f"  {user}")
