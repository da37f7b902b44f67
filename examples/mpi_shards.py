"""Shard the data over MPI ranks, and sum their χ². No rank's plan holds more than its share.

mpirun -n 4 python -m mpi4py examples/mpi_shards.py
"""

import fitting
import numpy as np
from mpi4py.MPI import COMM_WORLD as world
from simulation import GUESS, TRUTH, observe, ringed_disc

arguments = fitting.parser(__doc__, device="auto").parse_args()
# With real data, each rank would read its own files or spectral windows.
data = observe(ringed_disc(TRUTH))
plan = data.select(np.arange(world.rank, len(data), world.size)).plan(device=arguments.device)


def chi2(walkers):
    # Every rank runs the sampler, to make the same number of calls. Only rank 0's walkers count.
    return world.allreduce(plan.chi2(ringed_disc(world.bcast(walkers))))


samples = fitting.sample_posterior(chi2, GUESS, progress=world.rank == 0)
rows = world.gather(plan.shape[0])
if world.rank == 0:
    print(f"Rows on each rank: {rows}")
    fitting.report(TRUTH, *fitting.summarise(samples))
