"""Run by CASA's own Python: writes the files of test_delivery.py into the current folder."""

import casatasks
import casatools
import numpy as np
from make_files import measures, put, simulator_of

WINDOWS = {
    "X1#ALMA_RB_06#BB_1#SW-01#FULL_RES": 4,
    "X1#ALMA_RB_06#BB_1#SW-01#CH_AVG": 1,
    "BB_1#SQLD": 1,
    "WVR#NOMINAL": 4,
}
# Each field's declination, code and intent.
FIELDS = {
    "disc": ("-30deg", "none", "OBSERVE_TARGET#ON_SOURCE"),
    "quasar": ("-33deg", "P", "CALIBRATE_PHASE#ON_SOURCE,CALIBRATE_WVR#ON_SOURCE"),
}
ARCSEC_A_YEAR = np.pi / 648_000 / (365.25 * 86_400)


def delivery():
    """The target is 0.1 Jy and the calibrator 1 Jy in the first window. The other windows are raw."""
    simulator = simulator_of("delivery.ms", "ALMA")
    for name, channels in WINDOWS.items():
        simulator.setspwindow(name, "230GHz", "100MHz", "100MHz", nchannels=channels, stokes="XX YY")
    for number, (field, (dec, code, intent)) in enumerate(FIELDS.items()):
        simulator.setfield(field, measures.direction("J2000", "60deg", dec), calcode=code)
        for name in WINDOWS:
            simulator.observe(field, name, f"{60 * number}s", f"{60 * number + 60}s", state_obs_mode=intent)
    simulator.close()
    table = casatools.table()
    table.open("delivery.ms", nomodify=False)
    for row in range(table.nrows()):
        flux = 2.5e-5 if table.getcell("DATA_DESC_ID", row) else [0.1, 1.0][table.getcell("FIELD_ID", row)]
        table.putcell("CORRECTED_DATA", row, np.full_like(table.getcell("DATA", row), flux))
    table.close()
    casatasks.split("delivery.ms", "split.ms")
    casatasks.exportuvfits("delivery.ms", "delivery.uvfits", spw="0", multisource=True)
    casatasks.importuvfits("delivery.uvfits", "imported.ms")


def star():
    """As fast as Barnard's star, in two pointings."""
    simulator = simulator_of("star.ms", "ALMA")
    simulator.setspwindow("line", "230GHz", "100MHz", "100MHz", nchannels=4, stokes="XX YY")
    for number, dec in enumerate(["-30deg", "-30.003deg"]):
        simulator.setfield(f"star_{number}", measures.direction("J2000", "60deg", dec))
        simulator.observe(f"star_{number}", "line", f"{60 * number}s", f"{60 * number + 60}s")
    simulator.close()
    put("star.ms", DATA=1 + 0j, CORRECTED_DATA=1 + 0j)
    put("star.ms/SOURCE", PROPER_MOTION=np.array([[-0.8], [10.4]]) * ARCSEC_A_YEAR)
    casatasks.exportuvfits("star.ms", "star.uvfits", multisource=True)


if __name__ == "__main__":
    delivery()
    star()
