"""What the fleet's checks share. They run from the root, with the built programs on PATH."""

import json
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def run(*command: str | Path) -> str:
    """The output of a command, which must succeed."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def report(command: str, file: Path) -> Json:
    """What a command of tickscope says of a file."""
    result: Json = json.loads(run("tickscope", command, file, "--json"))
    return result


def total(links: list[Json], figure: str, *parts: str) -> int:
    """A figure, summed over connections and over their parts, such as `down` and `up`."""
    return sum(link[part][figure] or 0 for link in links for part in parts)


def expect(what: str, found: object, wanted: object) -> None:
    """Ends the check unless the two are equal."""
    if found != wanted:
        raise SystemExit(f"{what}: found {found}, and wanted {wanted}")
