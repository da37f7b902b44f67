"""Spread the walkers over MPI ranks, each of which holds all the data.

mpirun -n 4 python -m mpi4py examples/mpi_walkers.py
"""

import common
import numpy as np
from mpi4py.MPI import COMM_WORLD as world
from own_sampler import sample_posterior
from simulation import GUESS, TRUTH, observe, ringed_disc

arguments = common.parser(__doc__, device="auto").parse_args()
plan = observe(ringed_disc(**TRUTH)).plan(device=arguments.device)


def chi2(walkers):
    # Every rank runs the sampler, to make the same number of calls. Only rank 0's walkers count.
    own = {name: np.array_split(values, world.size)[world.rank] for name, values in world.bcast(walkers).items()}
    return np.concatenate(world.allgather(plan.chi2(ringed_disc(**own))))


samples = sample_posterior(chi2, GUESS, progress=world.rank == 0)
models = world.gather(plan.stats().models)
if world.rank == 0:
    print(f"Models on each rank: {models}")
    common.report(TRUTH, *common.summarise(samples))
