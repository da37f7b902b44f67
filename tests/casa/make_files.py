"""Run by CASA's own Python: writes the files of test_casa.py into the current folder."""

import casatasks
import casatools
import numpy as np
from windows import CASES, CHANNELS

measures = casatools.measures()


def put(path, **columns):
    """Fill columns of a table, each with values that broadcast against it."""
    table = casatools.table()
    table.open(path, nomodify=False)
    for name, values in columns.items():
        table.putcol(name, np.broadcast_to(values, table.getcol(name).shape).copy())
    table.close()


def simulator_of(path, telescope):
    """Three baselines, with integrations of a minute."""
    simulator = casatools.simulator()
    simulator.open(path)
    simulator.setconfig(
        telescopename=telescope,
        x=[0.0, 100.0, 30.0],
        y=[0.0, 20.0, 150.0],
        z=[0.0] * 3,
        dishdiameter=[12.0] * 3,
        mount=["alt-az"],
        antname=["A", "B", "C"],
        coordsystem="local",
        referencelocation=measures.observatory("ALMA"),
    )
    simulator.setfeed("perfect X Y")
    simulator.setauto(0.0)
    simulator.settimes(integrationtime="60s", usehourangle=True, referencetime=measures.epoch("utc", "2020/01/01"))
    return simulator


def simulate(path, case, start=0):
    """One time. Each channel's visibility is its number, counted from 1."""
    simulator = simulator_of(path, case.telescope)
    simulator.setfield(sourcename="source", sourcedirection=measures.direction("J2000", "60deg", "-30deg"))
    for number, (first, second, *_) in enumerate(case.frequencies):
        step = second - first
        simulator.setspwindow(
            str(number), f"{first}Hz", f"{step}Hz", f"{abs(step)}Hz", nchannels=CHANNELS, stokes="XX YY"
        )
    for number in range(len(case.directions)):
        simulator.observe("source", str(number), starttime=f"{start}s", stoptime=f"{start + 60}s")
    simulator.close()
    put(f"{path}/SPECTRAL_WINDOW", NET_SIDEBAND=case.sideband)
    numbers = np.arange(1, CHANNELS + 1, dtype=complex)[:, None]
    put(path, DATA=numbers, CORRECTED_DATA=numbers)


def export_and_import(case):
    simulate(f"{case.name}.ms", case)
    casatasks.exportuvfits(f"{case.name}.ms", f"{case.name}.uvfits")
    casatasks.importuvfits(f"{case.name}.uvfits", f"{case.name}.imported.ms")
    if len(case.directions) > 1:
        casatasks.exportuvfits(f"{case.name}.ms", f"{case.name}.freqsel.uvfits", combinespw=False)


def concatenate_and_split():
    """Only the earlier part has a WEIGHT_SPECTRUM, and WEIGHT differs from 1 / SIGMA² as after calibration."""
    for path, start in [("early.ms", 0), ("late.ms", 600)]:
        simulate(path, CASES[0], start)
    put("early.ms", WEIGHT=7.0)
    casatasks.initweights("early.ms", wtmode="weight", dowtsp=True)
    for path in ("early.ms", "late.ms"):
        put(path, WEIGHT=3.0, SIGMA=0.25)
    casatasks.concat(["early.ms", "late.ms"], "joined.ms")
    for column in ("data", "corrected"):
        # Only when it averages does split work out a new WEIGHT_SPECTRUM.
        casatasks.split("early.ms", f"{column}.ms", datacolumn=column, width=2)


if __name__ == "__main__":
    for case in CASES:
        export_and_import(case)
    concatenate_and_split()
