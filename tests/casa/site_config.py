"""CASA's settings: it takes its measures data from the casadata package, and downloads nothing."""

from importlib.resources import files

measurespath = str(files("casadata") / "__data__")
datapath = [measurespath]
measures_auto_update = False
data_auto_update = False
nologfile = True
