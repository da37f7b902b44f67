"""Making and changing Measurement Sets with casacore."""

import pytest

tables = pytest.importorskip("casacore.tables")


def opened(path, **options):
    return tables.table(str(path), ack=False, **options)


def create(path, main, subtables, data_type="complex", **layout):
    """Each table is a dictionary of its columns' cells. A cell that is None stays empty."""
    optional = [name for name in main if name not in tables.required_ms_desc()]
    kinds = {name: "float" if name.endswith("_SPECTRUM") else data_type for name in optional}
    added = [tables.makearrcoldesc(name, 0, ndim=2, valuetype=kind, **layout) for name, kind in kinds.items()]
    tables.default_ms(str(path), tables.maketabdesc(added)).close()
    for name, columns in ({"": main, "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": [0]}} | subtables).items():
        with opened(f"{path}/{name}", readonly=False) as table:
            table.addrows(len(next(iter(columns.values()))))
        put(f"{path}/{name}", **columns)
    return path


def put(path, **columns):
    with opened(path, readonly=False) as table:
        for name, cells in columns.items():
            for row, cell in enumerate(cells):
                if cell is not None:
                    table.putcell(name, row, cell)


def column(path, name):
    with opened(path) as table:
        return table.getcol(name)
