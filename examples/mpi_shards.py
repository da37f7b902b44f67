"""Shard the data over MPI ranks, compress each shard, and sum their χ². No rank's plan holds more than its share.

mpirun -n 4 python -m mpi4py examples/mpi_shards.py
"""

import common
import numpy as np
from mpi4py.MPI import COMM_WORLD as world
from own_sampler import sample_posterior
from simulation import GUESS, TRUTH, observe, ringed_disc

from cittert import arcsec

arguments = common.parser(__doc__, device="auto").parse_args()
# With real data, each rank would read its own files or spectral windows, perhaps with Plan.from_pieces.
data = observe(ringed_disc(**TRUTH), times=500, noise=0.02)
shard = data.select(np.arange(world.rank, len(data), world.size))
# The disc ends at 1.4 arcsec, and its centre is free to move.
plan = shard.plan(field_radius=1.5 * arcsec, device=arguments.device)


def chi2(walkers):
    # Every rank runs the sampler, to make the same number of calls. Only rank 0's walkers count.
    return world.allreduce(plan.chi2(ringed_disc(**world.bcast(walkers))))


samples = sample_posterior(chi2, GUESS, progress=world.rank == 0)
rows, nodes = world.gather(len(shard)), world.gather(plan.nodes)
if world.rank == 0:
    print(f"Rows on each rank: {rows}, compressed to {nodes} nodes")
    common.report(TRUTH, *common.summarise(samples))
