"""Extensions of griffe, which reads the docstrings for the reference."""

from typing import Any

import griffe


class LazyAttributes(griffe.Extension):
    """Shows a method under the package's ``@lazy`` as the attribute that it is."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """Replace each lazy method of a class by an attribute."""
        for name, method in cls.functions.items():
            if any(str(decorator.value) == "lazy" for decorator in method.decorators):
                attribute = griffe.Attribute(
                    name,
                    lineno=method.lineno,
                    annotation=method.returns,
                    docstring=method.docstring,
                )
                cls.set_member(name, attribute)


class DefaultsFromSignatures(griffe.Extension):
    """Gives each argument its own default and type.

    Arguments that share a line of a docstring would otherwise all get those of the first.
    """

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        """Correct the arguments in the docstring of a function or a class."""
        if not (obj.docstring and isinstance(obj, griffe.Function | griffe.Class)):
            return
        for section in obj.docstring.parsed:
            if section.kind is griffe.DocstringSectionKind.parameters:
                for described in section.value:
                    declared = obj.parameters[described.name]
                    described.default = declared.default
                    if any(described.annotation is other.annotation for other in obj.parameters):
                        described.annotation = declared.annotation
