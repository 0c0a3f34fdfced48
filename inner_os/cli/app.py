"""`--app module:name`: the user's own typed machines."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Any

from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine import Aggregate
from inner_os.text import show, unknown


def load_app(spec: str) -> list[Aggregate[Any, Any, Any]]:
    """`name` is a machine, or a list or tuple of them."""
    module_name, _, name = spec.partition(":")
    if not module_name or not name:
        raise BadInput(f"--app takes module:name, such as shop.orders:order, not {show(spec)}")
    # An installed script does not look in the working directory, but users expect it to.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        members = vars(import_module(module_name))
    except InvalidDefinition:
        raise
    except Exception as error:
        raise BadInput(
            f"--app: cannot import {module_name}: {type(error).__name__}: {error}"
        ) from None
    if name not in members:
        machines = [key for key, value in members.items() if isinstance(value, Aggregate)]
        raise BadInput(f"--app: {unknown('name', name, machines)}")
    found = list(members[name]) if isinstance(members[name], list | tuple) else [members[name]]
    if not found or not all(isinstance(each, Aggregate) for each in found):
        raise BadInput(f"--app: {spec} is not a machine or a list of machines")
    return found
