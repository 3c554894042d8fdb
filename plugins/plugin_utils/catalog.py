"""Read the tables under catalog/, and a site's additions to them. docs/catalog.md describes the columns."""

from __future__ import annotations

import csv
import re
from functools import cache
from pathlib import Path

from . import versions
from .errors import InputError, unknown_name

BUILT_IN = Path(__file__).parents[2] / "catalog"
KEYS = {
    "architectures": ("compute_capability",),
    "bazel": ("version",),
    "builds": ("framework", "releases"),
    "conda_offers": ("layer", "version", "arch", "cuda_major"),
    "cuda": ("version",),
    "cudnn": ("version", "cuda_major"),
    "driver_offers": ("system", "origin", "branch"),
    "driver_packages": ("system", "origin", "branch", "kernel_module", "line"),
    "drivers": ("version",),
    "forward_compat": ("version",),
    "gpus": ("device_id",),
    "keras": ("releases",),
    "kernel_breaks": ("branch", "kernel"),
    "nccl": ("version",),
    "pci_ranges": ("first_id", "last_id"),
    "python": ("version",),
    "repositories": ("system",),
    "samples": ("version",),
    "systems": ("name",),
    "vendor_offers": ("system", "origin", "layer"),
    "vendor_packages": ("layer", "origin", "kind", "first_version"),
    "wheels": ("framework", "releases", "variant", "arch"),
}
RANGE_COLUMN = re.compile(r"python|tensorflow|jax|torch|host_\w+|\w+_(tested|works|breaks)")
VERSION_COLUMN = re.compile(
    r"version|releases|branch|drivers|latest|kernel|gcc|glibc|cuda|cuda_majors?|built_for|sass|ptx|cxx_runtime"
    r"|compute_capability|native_driver|(min|max)_\w+|(first|last)_(?!id)\w+"
)


class Row(dict[str, str]):
    def words(self, column: str) -> list[str]:
        return self[column].split()

    def doubts(self, *columns: str) -> bool:
        return any(column in self.words("unconfirmed") for column in columns)

    @property
    def source(self) -> str:
        return self["source"].partition(" ")[0]


class Catalog:
    def __init__(self, site: Path | None = None) -> None:
        self.date = (BUILT_IN / "date.txt").read_text().strip()
        self._tables: dict[str, list[Row]] = {}
        self._indexes: dict[tuple[str, tuple[str, ...]], dict[tuple[str, ...], list[Row]]] = {}
        self._earlier: dict[tuple[str, str], list[Row]] = {}
        self._additions = _additions(site) if site else {}

    def rows(self, table: str, **where: str) -> list[Row]:
        if table not in self._tables:
            rows = [*_read(BUILT_IN / f"{table}.csv"), *self._additions.get(table, [])]
            self._tables[table] = list({tuple(row[column] for column in KEYS[table]): row for row in rows}.values())
        if (table, tuple(where)) not in self._indexes:
            index = self._indexes[table, tuple(where)] = {}
            for row in self._tables[table]:
                index.setdefault(tuple(row[column] for column in where), []).append(row)
        return self._indexes[table, tuple(where)].get(tuple(where.values()), [])

    def row(self, table: str, **where: str) -> Row | None:
        return next(iter(self.rows(table, **where)), None)

    def up_to(self, table: str, version: str) -> list[Row]:
        """The rows of a release and of those before it, the oldest first."""
        if (table, version) not in self._earlier:
            rows = (row for row in self.rows(table) if not versions.below(version, row["version"]))
            self._earlier[table, version] = sorted(rows, key=lambda row: versions.order(row["version"]))
        return self._earlier[table, version]

    def system(self, name: str) -> Row | None:
        """`rocky9.4` is `rhel9`, and `debian12.5` is `debian12`."""
        spellings = (name, name.rpartition(".")[0])
        return next((row for row in self.rows("systems") if {row["name"], *row.words("aliases")} & {*spellings}), None)


@cache
def load(site: str) -> Catalog:
    """The built-in tables, with the rows in the directory `site` if that is not empty."""
    return Catalog(Path(site).expanduser() if site else None)


def problems(row: Row) -> list[str]:
    """The cells of a row that cannot be what their column holds."""
    found = []
    for column, cell in row.items():
        try:
            if RANGE_COLUMN.fullmatch(column):
                versions.specifiers(cell)
                versions.in_words(cell)
            elif VERSION_COLUMN.fullmatch(column):
                [versions.order(word) for word in cell.split() if word != "none"]
            elif column.endswith("_id") and not re.fullmatch("[0-9a-f]{4}", cell):
                found.append(f"{column} {cell!r} is not four lower-case hexadecimal digits")
        except (ValueError, KeyError):
            found.append(f"{column} {cell!r} is not a {'range' if RANGE_COLUMN.fullmatch(column) else 'version'}")
    return found


def _read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return [Row(cells) for cells in csv.DictReader(file)]


def _additions(folder: Path) -> dict[str, list[Row]]:
    if not folder.is_dir():
        raise InputError(f"The site catalog {folder} is not a directory.")
    additions = {}
    for path in sorted(folder.glob("*.csv")):
        try:
            if path.stem not in KEYS:
                raise unknown_name("table", path.stem, KEYS)
            additions[path.stem] = _site_rows(path)
        except UnicodeError as error:
            raise InputError(f"{path}: save it as UTF-8 ({error}).") from error
        except (InputError, OSError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from error
    return additions


def _site_rows(path: Path) -> list[Row]:
    """A site's table needs only its key, `source` and the columns that it fills."""
    columns = list(_read(BUILT_IN / path.name)[0])
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = enumerate(csv.reader(file, skipinitialspace=True), start=1)
        filled = [(number, [cell.strip() for cell in cells]) for number, cells in lines if "".join(cells).strip()]
    header = [name.lower() for name in filled[0][1]] if filled else []
    for name in filter(None, header):
        if name not in columns:
            raise InputError(
                f"the first line must name columns, separated by commas. {unknown_name('column', name, columns)}"
            )
    rows = []
    for number, cells in filled[1:]:
        named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        row = Row(dict.fromkeys(columns, "") | named)
        wrong = [f"{column} is empty" for column in (KEYS[path.stem][0], "source") if not row[column]] + problems(row)
        if sum(map(bool, cells)) > sum(map(bool, named.values())):
            wrong.append("it has more cells than the first line has columns")
        if wrong:
            raise InputError(f"line {number}: {'; '.join(wrong)}.")
        rows.append(row)
    return rows
