"""Programs written against a release must keep working, so the surface changes only on purpose.

After adding to it, run this file to write surface.txt again. No line of a release may go, except
for one that gains optional parameters.
"""

import asyncio
import inspect
from importlib import import_module
from pathlib import Path

import attrs
import click

from inner_os import Journal
from inner_os.aggregates import BUILT_IN, built_in
from inner_os.cli.main import root
from inner_os.web.agent import server
from inner_os.web.app import application

PINNED = Path(__file__).with_name("surface.txt")
MODULES = [
    "",
    ".audit",
    ".django",
    ".focus",
    ".intake",
    ".judgment",
    ".loop",
    ".machine",
    ".practice",
    ".testing",
]


def parameters(function):
    bare = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def python_names():
    for module in map(import_module, (f"inner_os{suffix}" for suffix in MODULES)):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(thing):
                yield path + parameters(thing)
            elif inspect.isclass(thing):
                yield from members(path, thing)
            else:
                yield path


def members(path, kind):
    yield path
    fields = attrs.fields_dict(kind) if attrs.has(kind) else getattr(kind, "_fields", ())
    yield from (f"{path}.{name}" for name in fields if not name.startswith("_"))
    # Of a Machine only some attributes are public, and docs/python.md lists them.
    for name, member in vars(kind).items() if kind.__name__ != "Machine" else ():
        if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
            yield f"{path}.{name}{parameters(member)}"


def command_lines(command=root, path="inner-os"):
    words = [
        each.make_metavar(click.Context(command))
        for each in command.params
        if isinstance(each, click.Argument)
    ]
    yield " ".join([path, *words])
    flags = {
        flag for each in command.params if isinstance(each, click.Option) for flag in each.opts
    }
    shared = set() if command is root else {"--db", "--actor", "--app", "--json"}
    assert shared <= flags, path
    yield from (f"{path} {flag}" for flag in flags - shared)
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from command_lines(command.get_command(None, name), f"{path} {name}")


def built_in_commands():
    for name in BUILT_IN:
        for trigger, signature in built_in(name).commands.items():
            yield " ".join([f"{name}/ID {trigger}", *map(":".join, signature.items())])


def routes(journal):
    described = application(journal)._app.openapi()
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route
            asked = operation.get("parameters", ())
            yield from (f"{route} {each['in']} {each['name']}" for each in asked)
    for name, schema in described["components"]["schemas"].items():
        yield from (f"http {name}.{field}" for field in schema.get("properties", ()))


def agent_tools(journal):
    for tool in asyncio.run(server(journal, "pin").list_tools()):
        yield f"mcp {tool.name}({', '.join(tool.input_schema['properties'])})"


def surface():
    with Journal(":memory:") as journal:
        served = [*routes(journal), *agent_tools(journal)]
    return sorted({*python_names(), *command_lines(), *built_in_commands(), *served})


def test_the_public_surface_is_the_pinned_one():
    assert surface() == PINNED.read_text().splitlines()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))
