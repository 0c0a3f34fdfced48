"""Guardrails for an unattended run: `attend` compiles them, and `goals` enforces them.

The two commands and the goals file are the public interface; these modules may change.
"""

__all__: list[str] = []
