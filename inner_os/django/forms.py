"""A form for a command, made from the arguments that its machine declares."""

from __future__ import annotations

from typing import Any

from django import forms

from inner_os.errors import BadInput
from inner_os.machine.arguments import Signature, read_value

_WIDGETS: dict[str, forms.Widget] = {
    "int": forms.NumberInput(),
    "float": forms.NumberInput({"step": "any"}),
    "decimal": forms.NumberInput({"step": "any"}),
    "bool": forms.Select(choices=[("", ""), ("true", "yes"), ("false", "no")]),
    "date": forms.TextInput({"type": "date"}),
    "list": forms.TextInput({"placeholder": '["a", 1]'}),
    "dict": forms.TextInput({"placeholder": '{"a": 1}'}),
}


class _Argument(forms.CharField):
    """It is read as on the command line."""

    def __init__(self, name: str, kind: str, *, required: bool) -> None:
        super().__init__(required=required, strip=False, widget=_WIDGETS.get(kind))
        self._name, self._kind = name, kind

    def clean(self, value: Any) -> Any:
        try:
            return (
                read_value(self._name, self._kind, text) if (text := super().clean(value)) else None
            )
        except BadInput as error:
            raise forms.ValidationError(str(error)) from None


class _Time(forms.DateTimeField):
    """In the page's time zone, which need not be the server's."""

    widget = forms.DateTimeInput({"type": "datetime-local", "step": "1"})

    def clean(self, value: Any) -> Any:
        time = super().clean(value)
        return time.astimezone() if time and not time.tzinfo else time


class CommandForm(forms.Form):
    def __init__(self, signature: Signature, data: Any = None) -> None:
        # The prefix keeps an argument called "version" apart from the form's own field.
        super().__init__(data, prefix="arg", auto_id=False)
        for name, declared in signature.items():
            kind = declared.removesuffix("?")
            if kind == "datetime":
                self.fields[name] = _Time(required=kind == declared)
            else:
                self.fields[name] = _Argument(name, kind, required=kind == declared)

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}
