"""Run by CASA's own Python: writes the noiseless mosaic of test_mosaic.py into the current folder."""

import casatasks
import casatools
import numpy as np
from make_files import measures, put
from mosaic_sky import BEAD_SIGMA, POINT, POINTINGS, beads, ra_and_dec

# The dishes' diameter, their distances from the array's centre, the day, and the noise that the weights state.
ARRAYS = {
    "ALMA": (12.0, np.append(np.linspace(15, 90, 16), np.geomspace(150, 9000, 10)), "2020/01/01", 0.01),
    "ACA": (7.0, np.geomspace(6, 25, 7), "2020/02/01", 0.03),
}


def direction(east, north):
    return measures.direction("J2000", *(f"{angle:.17g}rad" for angle in ra_and_dec(east, north)))


def write_sky(path):
    components = casatools.componentlist()
    components.addcomponent(flux=POINT["flux"], dir=direction(POINT["dra"], POINT["ddec"]), shape="point")
    fwhm = f"{BEAD_SIGMA * np.sqrt(8 * np.log(2))}rad"
    shape = {"shape": "Gaussian", "majoraxis": fwhm, "minoraxis": fwhm, "positionangle": "0deg"}
    for east, north, flux in zip(*beads(), strict=True):
        components.addcomponent(flux=flux, dir=direction(east, north), **shape)
    components.rename(path)
    components.close()


def spiral_array(path, telescope, diameter, distances, day, prefix, channels, width):
    """A simulator of dishes on a spiral, whose names start with `prefix`, at 100 GHz."""
    bearings, names = 2.4 * np.arange(len(distances)), [f"{prefix}{number}" for number in range(len(distances))]
    simulator = casatools.simulator()
    simulator.open(path)
    simulator.setconfig(
        telescopename=telescope,
        x=distances * np.sin(bearings),
        y=distances * np.cos(bearings),
        z=0 * distances,
        dishdiameter=[diameter] * len(distances),
        mount=["alt-az"],
        antname=names,
        padname=names,
        coordsystem="local",
        referencelocation=measures.observatory("ALMA"),
    )
    simulator.setfeed("perfect X Y")
    simulator.setspwindow("band 3", "100GHz", width, width, nchannels=channels, stokes="XX YY")
    simulator.setauto(0.0)
    simulator.setlimits(shadowlimit=1.0, elevationlimit="8deg")
    simulator.settimes(integrationtime="10s", usehourangle=True, referencetime=measures.epoch("utc", day))
    return simulator


def predict(simulator, fields, sky):
    """CASA predicts a list of components by a direct sum, with the w term and its own beam for the telescope."""
    simulator.setdata(fieldid=list(range(fields)))
    simulator.setvp(dovp=True, usedefaultvp=True, dosquint=False)
    simulator.predict(complist=sky)
    simulator.close()


def observe(telescope, sky):
    diameter, distances, day, sigma = ARRAYS[telescope]
    simulator = spiral_array(f"{telescope}.ms", telescope, diameter, distances, day, telescope, 2, "2GHz")
    names = [f"{telescope}_{number}" for number in range(len(POINTINGS[telescope]))]
    for name, pointing in zip(names, POINTINGS[telescope], strict=True):
        simulator.setfield(sourcename=name, sourcedirection=direction(*pointing))
    for hour in (-3, -1, 1, 3):
        for number, name in enumerate(names):
            start = 3600 * hour + 30 * number
            simulator.observe(name, "band 3", starttime=f"{start}s", stoptime=f"{start + 20}s")
    predict(simulator, len(names), sky)
    put(f"{telescope}.ms", SIGMA=sigma, WEIGHT=sigma**-2)


if __name__ == "__main__":
    write_sky("sky.cl")
    for telescope in ARRAYS:
        observe(telescope, "sky.cl")
    casatasks.concat([f"{telescope}.ms" for telescope in ARRAYS], "mosaic.ms")
    casatasks.exportuvfits("ALMA.ms", "ALMA.uvfits", multisource=True)
