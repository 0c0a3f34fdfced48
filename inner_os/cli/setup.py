"""`init` and `completion`."""

from __future__ import annotations

from pathlib import Path

import click

from inner_os.cli.output import hint, print_json, say
from inner_os.cli.settings import FILE, FOLDER, Settings, command
from inner_os.errors import StoreError


@command("init", "init")
def init(settings: Settings) -> None:
    """Make a journal for this folder and those below it.

    It is .inner-os/, which git ignores. With --json: {db, created}.
    """
    if settings.named_location() is None:
        folder = Path.cwd() / FOLDER
        try:
            folder.mkdir(exist_ok=True)
            # A live database does not belong in git, and its lock and WAL files even less.
            if not (folder / ".gitignore").exists():
                (folder / ".gitignore").write_text(f"{FILE}*\n.gitignore\n")
        except OSError as error:
            raise StoreError(f"cannot make {folder}: {error.strerror}") from None
    created = settings.journal_is_missing()
    settings.journal(create=True)
    if settings.as_json:
        print_json({"db": settings.location(), "created": created})
    else:
        say("made a journal at " if created else "there is a journal at ", settings.location())
        hint("next: inner-os define FILE, or inner-os demo to see how it works")


@command("completion", "completion bash >> ~/.bashrc", "completion zsh >> ~/.zshrc")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(settings: Settings, shell: str) -> None:
    """Print the script that sets up Tab completion for a shell.

    With --json: {shell, script}.
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "inner-os", "_INNER_OS_COMPLETE").source()
    if settings.as_json:
        print_json({"shell": shell, "script": script})
    else:
        click.echo(script)
