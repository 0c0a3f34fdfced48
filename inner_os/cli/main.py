"""The entry point: it finds the command, and turns every error into a message and an exit code."""

from __future__ import annotations

import gc
import os
import re
import sys
from importlib import import_module
from typing import NoReturn

import click

from inner_os.cli.output import print_json, say_error
from inner_os.cli.settings import Group, Settings, shared_options
from inner_os.errors import BadInput, Conflict, InnerOSError, RolledBack, StoreError

# Under each heading of the help: the modules, with their commands. A module loads when used.
Sections = dict[str, dict[str, tuple[str, ...]]]
SECTIONS: Sections = {
    "Start": {"demo": ("demo",), "setup": ("init", "completion")},
    "Machines": {
        "machines": ("check", "define", "diagram"),
        "prove": ("prove",),
        "discover": ("discover",),
    },
    "Commands and proposals": {
        "commands": ("submit", "propose"),
        "imports": ("import",),
        "proposals": ("pending", "approve", "reject"),
        "review": ("review",),
        "revert": ("revert",),
        "groups": ("group",),
        "witness": ("witness",),
    },
    "Time": {"timers": ("timers", "tick", "worker")},
    "Reading and audit": {
        "status": ("status",),
        "instances": ("state", "list"),
        "why": ("why",),
        "log": ("log",),
        "subscriptions": ("subscriptions",),
        "verify": ("verify",),
        "replay": ("replay",),
        "checkpoint": ("checkpoint",),
        "receipt": ("receipt",),
        "export": ("export", "restore"),
        "report": ("report",),
    },
    "Serving and agents": {
        "serve": ("serve", "mcp"),
        "tokens": ("token",),
        "judgments": ("suggest", "judgments"),
    },
    "Personal data": {"erase": ("erase",), "serve": ("sweep",)},
}
TOOLS: Sections = {
    "A project's feedback loop": {"intent": ("declare", "backlog", "dimension"), "mode": ("mode",)},
    "Guardrails for a coding agent": {"attend.commands": ("attend",), "attend.goals": ("goals",)},
    "Work and practice": {"focus.commands": ("focus",), "practice.commands": ("practice",)},
}
_MODULES = {
    name: module
    for section in (SECTIONS | TOOLS).values()
    for module, names in section.items()
    for name in names
}
_EXIT_CODES = {RolledBack: 1, BadInput: 2, Conflict: 3, StoreError: 4}
_INTERNAL_ERROR, _INTERRUPTED, _BROKEN_PIPE = 70, 130, 141


class _Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"inner_os.cli.{_MODULES[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # click would exit with 1, which here means "refused". And without the redirection,
            # Python would complain again when it flushes on the way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _BROKEN_PIPE
        return result

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self._list(SECTIONS, ctx, formatter)
        with formatter.section("Bundled tools (built on the framework, which needs none of them)"):
            self._list(TOOLS, ctx, formatter)

    def _list(self, sections: Sections, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, modules in sections.items():
            found = [self.get_command(ctx, name) for names in modules.values() for name in names]
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{c.name:<13}", c.get_short_help_str(100)) for c in found if c]
                )


@click.group(
    cls=_Root,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: inner-os demo. For a command's own example: inner-os submit --help",
    invoke_without_command=True,
)
@click.version_option(package_name="inner-os", prog_name="inner-os")
@shared_options
@click.pass_context
def root(ctx: click.Context) -> None:
    """Event-sourced state machines: anyone may propose, a machine decides, a person approves,
    and the journal proves what happened."""
    if ctx.invoked_subcommand is None:
        if ctx.obj.as_json:
            raise click.UsageError("no command was given", ctx)
        click.echo(ctx.get_help())


def run(args: list[str], kind: type[Settings] = Settings) -> int:
    _replace_closed_streams()
    # Known before parsing, so that a parsing error is reported as JSON too.
    settings = kind(as_json="--json" in args[: args.index("--") if "--" in args else None])
    try:
        return int(root.main(args, "inner-os", standalone_mode=False, obj=settings) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        if settings.as_json:
            return _fail(settings, "usage", "no command was given", 2)
        click.echo(error.ctx.get_help(), err=True)
        return 2
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "inner-os"
        return _fail(settings, "usage", error.format_message(), 2, f"see `{path} --help`")
    except click.Abort:
        return _fail(settings, "interrupted", "interrupted", _INTERRUPTED)
    except InnerOSError as error:
        status = next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1)
        return _fail(settings, error.code, str(error), status, _advice(error))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(settings, "system", f"{where}{error.strerror or error}", 4)
    except Exception as error:
        if os.environ.get("INNER_OS_DEBUG"):
            raise
        message = f"internal error: {type(error).__name__}: {error}"
        hint = "please report it; INNER_OS_DEBUG=1 shows where it happened"
        return _fail(settings, "internal", message, _INTERNAL_ERROR, hint)


def _replace_closed_streams() -> None:
    """Python makes a closed standard stream None, which every command would have to allow for."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, errors="replace"))  # noqa: SIM115


def _advice(error: InnerOSError) -> str:
    from inner_os.store.protocol import NoJournal

    return "`inner-os init` makes one; --db names another" if isinstance(error, NoJournal) else ""


def _fail(settings: Settings, code: str, message: str, status: int, hint: str = "") -> int:
    # A database's URL in the wrong place would be quoted, with its password.
    message = re.sub(
        r"(postgres(?:ql)?:/+[^\s:/@]*):(?!PASSWORD@|\d+/)[^\s\"]+", r"\1:...", message
    )
    if settings.as_json:
        print_json({"error": {"code": code, "message": message}})
    else:
        say_error(message, hint)
    return status


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    # Python would walk every object once more on its way out.
    gc.freeze()
    sys.exit(status)
