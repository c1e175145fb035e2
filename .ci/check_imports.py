"""Imports go downward only, and a package uses only the libraries of its own layer."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

# From the top. A package may import those on lower lines, and the plain modules directly under hatl/.
LAYERS = [
    {"webapp", "cli"},
    {"project", "simulation"},
    {"files", "features", "engine", "classifiers"},
]
ONLY_IN = {"flask": "webapp", "werkzeug": "webapp", "sqlite3": "project", "sqlite_utils": "project", "click": "cli"}
NOT_IN_TOP_LAYER = {"numpy", "scipy", "sklearn"}


def depth(package: str) -> int:
    return next((at for at, layer in enumerate(LAYERS) if package in layer), len(LAYERS))


def imports(path: Path) -> Iterator[tuple[int, list[str]]]:
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ["hatl", *path.parts[path.parts[0] == "hatl" :]][: -node.level] if node.level else []
            module = node.module.split(".") if node.module else []
            yield from ((node.lineno, [*base, *module, alias.name]) for alias in node.names)


def is_allowed(package: str, name: list[str]) -> bool:
    if name[0] != "hatl":
        return ONLY_IN.get(name[0], package) == package and not (depth(package) == 0 and name[0] in NOT_IN_TOP_LAYER)
    other = (
        {"Project": "project", "Predictor": "project", "Learner": "engine"}.get(name[1], name[1])
        if len(name) > 1
        else ""
    )
    return other == package or depth(other) > depth(package) or depth(other) == len(LAYERS)


faults = [
    f"{path}:{line}: {package} may not import {'.'.join(name)}"
    for path in [*Path("hatl").rglob("*.py"), *Path("webapp").rglob("*.py")]
    if (package := path.parts[path.parts[0] == "hatl"]) not in ("__init__.py", "__main__.py")
    for line, name in imports(path)
    if not is_allowed(package, name)
]
sys.exit("\n".join(faults) or None)
