"""The names, parameters and keys of the released package are all still there.

Run as a program, this prints the list for the package that it imports.
"""

import importlib
import inspect
import typing
from pathlib import Path

MODULES = ["", ".distributed", ".importer", ".output_config", ".results", ".time_window"]
RELEASED = Path(__file__).parents[2] / "tests/e2e/released/python-names.txt"


def describe(path, thing):
    yield path
    if typing.is_typeddict(thing):
        yield from (f"{path}[{key}]" for key in thing.__annotations__)
    elif inspect.isclass(thing):
        yield from (
            f"{path} is a {base.__name__}" for base in thing.__mro__[1:] if issubclass(base, Exception)
        )
        for name, member in inspect.getmembers(thing):
            is_ours = any(name in vars(base) for base in thing.__mro__ if is_in_package(base))
            is_protocol = name.endswith("_") and inspect.isfunction(member)
            if is_ours and (is_protocol or not name.startswith("_")):
                yield from describe(f"{path}.{name}", member)
    elif inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        required = [it.name for it in parameters if it.default is it.empty and "VAR" not in it.kind.name]
        yield f"{path} requires {' '.join(required)}".rstrip()
        for place, it in enumerate(parameters):
            yield f"{path} takes {it.replace(annotation=it.empty)}"
            if it.kind is it.POSITIONAL_OR_KEYWORD:
                yield f"{path} takes {it.name} at {place}"


def is_in_package(thing):
    return str(getattr(thing, "__module__", "")).startswith("rocpd")


def names():
    lines = set()
    for module in (importlib.import_module(f"rocpd{name}") for name in MODULES):
        exported = [*getattr(module, "__all__", []), "open", "__version__"]
        for name, thing in vars(module).items():
            is_own = getattr(thing, "__module__", None) == module.__name__
            if name in exported or is_own and not name.startswith("_"):
                lines.update(describe(f"{module.__name__}.{name}", thing))
    return lines


def test_no_name_is_lost():
    released = set(RELEASED.read_text().splitlines())
    assert "rocpd.Trace.table" in released
    assert sorted(released - names()) == []


if __name__ == "__main__":
    print(*sorted(names()), sep="\n")
