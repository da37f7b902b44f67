"""Run by CASA's own Python: writes the sets of test_instrument.py into the current folder."""

import casatasks
import casatools
import numpy as np
from make_files import put
from make_mosaic import direction, predict, spiral_array
from mosaic_sky import ARCSEC, LONE_POINT, POINTINGS, ra_and_dec

CHANNELS, SIGMA = 64, 0.05


def observe(path, pointings):
    """A point, through CASA's own beam, with noise that its weights state."""
    components = casatools.componentlist()
    components.addcomponent(
        flux=LONE_POINT["flux"], dir=direction(LONE_POINT["dra"], LONE_POINT["ddec"]), shape="point"
    )
    components.rename(f"{path}.cl")
    components.close()
    simulator = spiral_array(path, "ALMA", 12.0, np.linspace(15, 300, 14), "2020/01/01", "DA", CHANNELS, "1MHz")
    for number, pointing in enumerate(pointings):
        simulator.setfield(sourcename=f"field {number}", sourcedirection=direction(*pointing))
        simulator.observe(f"field {number}", "band 3", starttime=f"{200 * number}s", stoptime=f"{200 * number + 100}s")
    predict(simulator, len(pointings), f"{path}.cl")

    table = casatools.table()
    table.open(path)
    data = table.getcol("DATA")
    table.close()
    real, imaginary = np.random.default_rng(0).normal(0, SIGMA, (2, *data.shape))
    data += real + 1j * imaginary
    put(path, DATA=data, CORRECTED_DATA=data, SIGMA=SIGMA, WEIGHT=SIGMA**-2)


observe("field.ms", [(0.0, 0.0)])
observe("mosaic.ms", POINTINGS["ALMA"])
ra, dec = ra_and_dec(5 * ARCSEC, -8 * ARCSEC)
casatasks.phaseshift("mosaic.ms", "rephased.ms", datacolumn="data", phasecenter=f"J2000 {ra:.15f}rad {dec:.15f}rad")
casatasks.split("rephased.ms", "rephased-averaged.ms", datacolumn="data", width=8)
casatasks.hanningsmooth("field.ms", "smoothed.ms", datacolumn="data")
casatasks.split("smoothed.ms", "split.ms", datacolumn="data", spw="0:8~55")
casatasks.mstransform(
    "smoothed.ms", "regridded.ms", datacolumn="data", regridms=True, mode="channel", start=8, nchan=48, outframe="LSRK"
)
casatasks.mstransform("smoothed.ms", "binned.ms", datacolumn="data", spw="0:8~55", chanaverage=True, chanbin=2)
