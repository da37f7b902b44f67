"""Run by CASA's own Python: writes the sets of test_instrument.py into the current folder."""

import casatasks
import casatools
import numpy as np
from make_mosaic import direction, measures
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
    distances, bearings = np.linspace(15, 300, 14), 2.4 * np.arange(14)
    names, simulator = [f"DA{number}" for number in range(14)], casatools.simulator()
    simulator.open(path)
    simulator.setconfig(
        telescopename="ALMA",
        x=distances * np.sin(bearings),
        y=distances * np.cos(bearings),
        z=0 * distances,
        dishdiameter=[12.0] * 14,
        mount=["alt-az"],
        antname=names,
        padname=names,
        coordsystem="local",
        referencelocation=measures.observatory("ALMA"),
    )
    simulator.setfeed("perfect X Y")
    simulator.setspwindow("band 3", "100GHz", "1MHz", "1MHz", nchannels=CHANNELS, stokes="XX YY")
    simulator.setauto(0.0)
    simulator.setlimits(shadowlimit=1.0, elevationlimit="8deg")
    simulator.settimes(integrationtime="10s", usehourangle=True, referencetime=measures.epoch("utc", "2020/01/01"))
    for number, pointing in enumerate(pointings):
        simulator.setfield(sourcename=f"field {number}", sourcedirection=direction(*pointing))
        simulator.observe(f"field {number}", "band 3", starttime=f"{200 * number}s", stoptime=f"{200 * number + 100}s")
    simulator.setdata(fieldid=list(range(len(pointings))))
    simulator.setvp(dovp=True, usedefaultvp=True, dosquint=False)
    simulator.predict(complist=f"{path}.cl")
    simulator.close()

    table = casatools.table()
    table.open(path, nomodify=False)
    data = table.getcol("DATA")
    real, imaginary = np.random.default_rng(0).normal(0, SIGMA, (2, *data.shape))
    for column in "DATA", "CORRECTED_DATA":
        table.putcol(column, data + real + 1j * imaginary)
    for column, value in [("SIGMA", SIGMA), ("WEIGHT", SIGMA**-2)]:
        table.putcol(column, np.full_like(table.getcol(column), value))
    table.close()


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
