"""A Griffe extension that reads the package's docstrings as they are written for `help`."""

import re
from collections.abc import Iterator

import griffe

SHARED_ENTRY = re.compile(r"^    \w+(, \w+)+(?=:)", re.MULTILINE)
NAME = re.compile(r"(?<!`)`(?:cittert\.)?(\w+(?:\.\w+)?)`(?!`)")


def objects_in(parent: griffe.Object) -> Iterator[griffe.Object]:
    yield parent
    for member in parent.members.values():
        if isinstance(member, griffe.Object):
            yield from objects_in(member)


class Docstrings(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        public = {str(name) for name in pkg.exports or ()}

        def linked(name: re.Match[str]) -> str:
            # A word in lower case, such as `sample`, is as often a method or an argument.
            is_public = name[1].split(".")[0] in public and (name[1][0].isupper() or "cittert." in name[0])
            return f"[{name[0]}][cittert.{name[1]}]" if is_public else name[0]

        # It finds the fields by their annotations, which are dropped below.
        griffe.DataclassesExtension().on_package(pkg=pkg)
        for one in objects_in(pkg):
            # Most arguments take any number or array, so the docstrings say more than the types do.
            for typed in one.parameters if isinstance(one, griffe.Function) else [one] if one.is_attribute else []:
                typed.annotation = None
            if one.docstring:
                # Griffe would take the v of "u, v: ..." for a type, unless the space is one that does not break.
                text = SHARED_ENTRY.sub(lambda names: names[0].replace(", ", ",\xa0"), one.docstring.value)
                one.docstring.value = NAME.sub(linked, text)
                vars(one.docstring).pop("parsed", None)
