"""Each folder of the core includes only those above it in the architecture page's table."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def documented_order():
    table = (ROOT / "docs/architecture.md").read_text().split("| In `cpp/` |")[1].split("\n\n")[0]
    first_cells = [line.split("|")[1] for line in table.splitlines()[2:]]
    return [re.findall(r"`(\w+)`", cell) for cell in first_cells]


def includes():
    for source in sorted((ROOT / "cpp").rglob("*.?pp")):
        folder = source.relative_to(ROOT / "cpp").parts[0]
        for header in re.findall(r'#include "(\w+/[^"]+)"', source.read_text()):
            if folder != "tests":
                yield source.name, folder, header


def test_no_folder_includes_one_below_or_beside_it():
    rank = {name: level for level, names in enumerate(documented_order()) for name in names}
    assert set(rank) == {folder for _, folder, _ in includes()}
    upward = [
        f"{folder}/{name} includes {header}"
        for name, folder, header in includes()
        if (other := header.split("/")[0]) != folder and rank[other] >= rank[folder]
    ]
    assert not upward


def test_only_the_kernels_sources_see_an_instruction_set():
    users = {(folder, name) for name, folder, header in includes() if "/simd/" in header}
    private = {path.name for path in (ROOT / "cpp/kernels/simd").iterdir()}
    assert users
    assert all(f == "kernels" and (n.endswith(".cpp") or n in private) for f, n in users)
