"""The rows of the CPU benchmark. Targets are a peer's time over ours, in the same run and with the same threads."""

from functools import partial

import cases
import cliff_rows
import common_rows
import compression_rows
import cpu_peers as peers
import fit_rows
import instrument_rows
import line_rows
import memory
import observation_rows
import sampler
import shape_rows
from common_rows import gain
from timing import Contender


def profile(settings, points, side, **targets):
    case = cases.profile(settings, points)
    rivals = peers.galario(settings, case, settings.side(side))
    return gain(settings, case.ours(settings), rivals, peers.floors(settings, case), **targets)


def image(settings, side, **targets):
    case = cases.image(settings, side)
    rivals = peers.galario(settings, case) + peers.finufft(settings, case) + peers.ducc(settings, case)
    return gain(settings, case.ours(settings), rivals, peers.floors(settings, case), **targets)


def drop_in(settings, side, goal):
    case, ours = common_rows.drop_in(settings, side)
    return gain(settings, ours, peers.galario(settings, case, settings.side(4096)), goal=goal)


def against(settings, make_case, peer, first):
    case = make_case(settings)
    return gain(settings, case.ours(settings), peer(settings, case), peers.floors(settings, case), first=first)


def prepare(settings):
    case = cases.image(settings, 4096)
    ours = Contender("making a plan", "ours", lambda step: case.plan(settings))
    return gain(settings, ours, peers.galario(settings, case), goal=1)


def threads(settings, make_case):
    case = make_case(settings)
    team, one = case.ours(settings, f"{settings.threads} threads"), case.ours(settings, "one thread", threads=1)
    return gain(settings, team, [one], goal=10 if settings.threads == 16 else None)


ROWS = {
    # First, while the heap has no freed memory in which a leak could hide.
    "memory-flat": ("Memory over many calls and plans", memory.flat),
    "profile": ("Profile", partial(profile, points=1_000_000, side=4096, first=60, goal=150)),
    "profile-small": ("Profile, 14,000 points", partial(profile, points=14_000, side=512, first=20, goal=60)),
    "image-512": ("Image 512²", partial(image, side=512, first=3, goal=6)),
    "image-1024": ("Image 1024²", partial(image, side=1024, first=3, goal=6)),
    "image-4096": ("Image 4096²", partial(image, side=4096, first=2, goal=4)),
    "galario-image": ("cittert.galario chi2Image, exact=False, 4096²", partial(drop_in, side=4096, goal=4)),
    "galario-profile": ("cittert.galario chi2Profile, exact=False, 4096²", partial(drop_in, side=None, goal=10)),
    "cube": ("Cube 64 × 256², 20,000 points each", partial(against, make_case=cases.Cube, peer=peers.galario, first=5)),
    "scattered": ("1e5 scattered sources", partial(against, make_case=cases.Scattered, peer=peers.finufft, first=2)),
    **compression_rows.rows(lambda settings, case: peers.galario(settings, case, settings.side(4096)), peers.galario),
    **shape_rows.ROWS,
    **instrument_rows.ROWS,
    **line_rows.rows(is_gpu=False),
    **common_rows.ROWS,
    **cliff_rows.ROWS,
    **cliff_rows.ON_THE_HOST,
    "threads-batch": ("Threads: 128 profiles", partial(threads, make_case=cases.batch)),
    "threads-image": ("Threads: image 1024²", partial(threads, make_case=partial(cases.image, side=1024))),
    "prepare": ("Preparing the data, against one galario call at 4096²", prepare),
    "memory-held": ("Memory held for an image 4096²", memory.held),
    "emcee": sampler.ROW,
    **observation_rows.ROWS,
    **fit_rows.ROWS,
}
