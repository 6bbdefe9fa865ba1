"""Fails if the libraries have lost any of the public Rust API that was released.

The items come from the library behind cargo-public-api. What that leaves out is added here: a program
can build or match a closed type whole, so one that gains a field, a variant or a required method breaks it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RELEASED = ROOT / "tests/e2e/released/rust-api"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
# Stable Rust cannot name these traits.
IGNORED_TRAITS = re.compile(r"^impl.* !?(Freeze|UnsafeUnpin|StructuralPartialEq|TrivialClone) for ")
PATH = re.compile(r"\b([a-z_0-9]+)::(?:[a-z_0-9]+::)*(?=[A-Z])")


def libraries() -> dict[str, str]:
    """The name of each published library, by its package."""
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    return {
        package["name"]: target["name"]
        for package in packages
        for target in package["targets"]
        if package["publish"] != [] and "lib" in target["kind"]
    }


def document() -> None:
    chosen = [f"--package={package}" for package in libraries()]
    command = ["cargo", "doc", "--quiet", "--locked", "--no-deps", "--lib", "--all-features", *chosen]
    subprocess.run(
        command, cwd=ROOT, env={**os.environ, "RUSTDOC": str(ROOT / ".ci/rustdoc-json")}, check=True
    )


def items(description: Path) -> set[str]:
    """The lines for the crate that rustdoc's JSON describes."""
    place: list[str | Path] = [
        "--manifest-path",
        ROOT / ".ci/list-api/Cargo.toml",
        "--target-dir",
        TARGET / "list-api",
    ]
    listed = subprocess.check_output(["cargo", "run", "--quiet", "--locked", *place, description], text=True)
    lines = {without_modules(line, description.stem) for line in listed.splitlines()}
    # The lack of an automatic trait is no promise.
    kept = {
        line for line in lines if not IGNORED_TRAITS.match(line) and not re.match(r"impl(<.*?>)? !", line)
    }
    return kept | set(closed_types(json.loads(description.read_text())["index"]))


def without_modules(line: str, crate: str) -> str:
    """Another crate's types are spelled with the private modules that define them, which may change."""

    def shorten(path: re.Match[str]) -> str:
        return path[0] if path[1] == crate else "" if path[1] in ("core", "alloc", "std") else f"{path[1]}::"

    return PATH.sub(shorten, line)


def closed_types(index: dict[str, Any]) -> Iterator[str]:
    for item in index.values():
        [(kind, inner)] = item["inner"].items()
        if item["crate_id"] != 0 or "non_exhaustive" in item["attrs"]:
            continue
        if kind == "enum":
            members = inner["variants"]
        elif kind == "trait":
            members = [it for it in inner["items"] if is_required(index[str(it)])]
        elif kind in ("struct", "variant") and isinstance(inner["kind"], dict):
            # The fields of a tuple are in its own line already.
            shape = inner["kind"].get("plain") or inner["kind"].get("struct")
            if shape is None or shape["has_stripped_fields"]:
                continue
            members = shape["fields"]
        else:
            continue
        yield f"closed {kind} {item['name']}: {' '.join(sorted(index[str(it)]['name'] for it in members))}"


def is_required(member: dict[str, Any]) -> bool:
    [(kind, inner)] = member["inner"].items()
    return not inner[{"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="make today's API the released one")
    parser.add_argument("--json", type=Path, metavar="DIR", help="rustdoc's output, if it is made already")
    options = parser.parse_args()
    if options.json is None:
        document()
    directory = options.json or TARGET / "doc"
    if options.record:
        for crate in libraries().values():
            lines = sorted(items(directory / f"{crate}.json"))
            (RELEASED / f"{crate}.txt").write_text("".join(f"{line}\n" for line in lines))
    lists = sorted(RELEASED.glob("*.txt"))
    lost = [
        f"{released.stem}: {line}"
        for released in lists
        for line in sorted(
            set(released.read_text().splitlines()) - items(directory / f"{released.stem}.json")
        )
    ]
    if lost or not lists:
        sys.exit("\n".join([*lost, f"These {len(lost)} items of {RELEASED} are gone, or have changed."]))
    print(f"The released API of {len(lists)} libraries is whole.")


if __name__ == "__main__":
    main()
