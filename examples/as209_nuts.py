"""Sample the posterior of AS 209 with NumPyro's NUTS. JAX differentiates through cittert."""

import as209
import common
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import Normal
from numpyro.infer import MCMC, NUTS, init_to_mean

import cittert as ct
import cittert.jax

parser = common.parser(__doc__)
parser.add_argument("path", help="the npz file that as209.py names")
arguments = parser.parse_args()
plan = ct.read(arguments.path).plan(device=arguments.device)

# The sampler's own arithmetic is tiny, so it stays on the CPU wherever the plan is.
numpyro.set_platform("cpu")
numpyro.enable_x64()


def model():
    steps = numpyro.sample("steps", Normal(jnp.zeros(len(as209.GUESS)), 300))
    numpyro.factor("data", -0.5 * cittert.jax.chi2(plan, as209.disc(jnp, **as209.from_steps(steps))))


kernel = NUTS(model, dense_mass=True, init_strategy=init_to_mean, max_tree_depth=6)
sampler = MCMC(kernel, num_warmup=300, num_samples=700)
sampler.run(jax.random.key(0))

values, errors = common.summarise(as209.from_steps(np.asarray(sampler.get_samples()["steps"]).T))
common.report(as209.KNOWN, values | common.totals(plan, as209.disc(**values)), errors, heading="known")
