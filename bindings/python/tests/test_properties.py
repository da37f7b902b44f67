"""Identities that hold for any sky, on seeded mixtures of components, columns and options."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from workloads import rotate

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LONGEST, TOLERANCE = 3e4, 1e-8
CHANNELS = 230e9 + 2e8 * np.arange(5)
FIELD = 25 * arcsec
_COLUMNS = ("u", "v", "vis", "weights", "frequency", "w", "pointing", "dataset", "spectrum", "channel")


def random_source(rng, kind):
    """Each has about 1 Jy."""
    size, radius = rng.uniform(0.5, 1.5) * arcsec, np.sort(rng.uniform(0, 4, 6)) * arcsec
    tilt = {"inc": rng.uniform(0.1, 1.3)}
    shaping = {"mode": int(rng.integers(4)), "mode_angle": rng.uniform(0, 3), "aspect": rng.uniform(0, 0.3), **tilt}
    source = {
        "point": lambda: ct.Point(1.0),
        "sphere": lambda: ct.Sphere(1.0, 3 * size, **tilt),
        "sersic": lambda: ct.Sersic(1.0, size / 2, rng.uniform(0.5, 1), **tilt),
        "spergel": lambda: ct.Spergel(1.0, size / 2, rng.uniform(0, 3), **tilt),
        "ring": lambda: ct.Ring(1.0, 3 * size, size / 3, **shaping),
        "profile": lambda: ct.Profile(radius, rng.random(6) * 1e9, optically_thin=bool(rng.integers(2)), **shaping),
        "points": lambda: ct.Points(*rng.normal(0, size, (2, 400)), rng.random(400) / 200),
        "image": lambda: ct.Image(rng.random((6, 9)) / 27, size),
        "cube": lambda: ct.Cube(rng.random((len(CHANNELS), 5, 4)) / 10, size, CHANNELS),
    }[kind]()
    dra, ddec = rng.uniform(-3, 3, 2) * arcsec
    source = replace(source, pa=rng.uniform(0, 6), dra=dra, ddec=ddec)
    if rng.random() < 0.3:
        source = replace(source, spectral_index=rng.uniform(-1, 3), reference_frequency=230e9)
    return source.blur(size / 4) if rng.random() < 0.3 else source


KINDS = ("point", "sphere", "sersic", "spergel", "ring", "profile", "points", "image", "cube")
FEATURES = ("w", "mosaic", "exact beam", "smoothed")


@dataclass
class Case:
    rng: np.random.Generator
    arguments: dict
    parts: list
    calibration: ct.Calibration

    @classmethod
    def random(cls, seed, features):
        rng = np.random.default_rng(seed)
        # Rows are compressed only where they far outnumber their nodes.
        spectra, longest = (5000, LONGEST / 10) if "compressed" in features else (40, LONGEST)
        channel, spectrum = np.indices((len(CHANNELS), spectra)).reshape(2, -1)
        baseline = (longest * rng.random(spectra) * np.exp(2j * np.pi * rng.random(spectra)))[spectrum]
        baseline *= CHANNELS[channel] / CHANNELS[0]
        arguments = {
            "u": baseline.real,
            "v": baseline.imag,
            "vis": rng.normal(size=(len(channel), 2)) @ [1, 1j],
            "weights": rng.uniform(0.5, 2, len(channel)) * (rng.random(len(channel)) > 0.1),
            "frequency": CHANNELS[channel],
            "dataset": spectrum % 2,
            "tolerance": TOLERANCE,
        }
        if "w" in features:
            arguments["w"] = rng.uniform(-1, 1, spectra)[spectrum] * longest
        if "mosaic" in features or "exact beam" in features:
            beams = [ct.AiryBeam(10.7, 5 * arcsec, blockage=0.75), ct.GaussianBeam(22 * arcsec, ddec=-8 * arcsec)]
            arguments |= {"beam": beams, "pointing": spectrum // 2 % 2, "exact_beam": "exact beam" in features}
        if "smoothed" in features:
            response = ct.Hanning(int(rng.integers(1, 3)))
            arguments |= {"spectral_response": response, "spectrum": spectrum, "channel": channel}
        if "compressed" in features:
            arguments["field_radius"] = FIELD
        parts = [random_source(rng, KINDS[seed % len(KINDS)]), random_source(rng, rng.choice(KINDS))]
        gain, weight_scale = rng.uniform(0.5, 1.5, (2, 2))
        dra, ddec = rng.normal(0, 0.2 * arcsec, (2, 2))
        return cls(rng, arguments, parts, ct.Calibration(gain=gain, dra=dra, ddec=ddec, weight_scale=weight_scale))

    def __post_init__(self):
        self.model, self.plan = self.parts[0] + self.parts[1], self.plan_with()
        self.samples = self.plan.sample(self.model, self.calibration)

    def plan_with(self, **changes):
        return ct.Plan(**self.arguments | changes)

    def assert_samples(self, actual, expected):
        """Two results may each be off by the tolerance, times the flux and the gain."""
        np.testing.assert_allclose(actual, expected, rtol=0, atol=10 * TOLERANCE, equal_nan=False)

    def assert_chi2(self, actual, expected):
        np.testing.assert_allclose(actual, expected, rtol=10 * TOLERANCE, equal_nan=False)


def _mixtures():
    """Every kind with one feature, and twice with a random half of them."""
    rng = np.random.default_rng(0)
    for seed in range(3 * len(KINDS)):
        alone = [FEATURES[seed % len(FEATURES)]]
        yield seed, alone if seed < len(KINDS) else [name for name in FEATURES if rng.random() < 0.5]
    yield KINDS.index("cube"), ["w", "exact beam", "smoothed"]
    yield KINDS.index("ring"), ["compressed"]


@pytest.fixture(params=list(_mixtures()), ids=lambda one: f"{one[0]} {KINDS[one[0] % len(KINDS)]} {', '.join(one[1])}")
def case(request):
    return Case.random(*request.param)


def test_samples_are_linear_in_the_sky(case):
    first, second = (case.plan.sample(part, case.calibration) for part in case.parts)
    mixed = case.plan.sample(0.7 * case.parts[0] + -0.2 * case.parts[1], case.calibration)
    case.assert_samples(mixed, 0.7 * first - 0.2 * second)


def test_moving_the_sky_and_the_beams_only_turns_the_phase(case):
    east, north = case.rng.uniform(-20, 20, 2) * arcsec
    beams = [replace(beam, dra=beam.dra + east, ddec=beam.ddec + north) for beam in case.plan.beam or ()]
    flat = {"w": None, "field_radius": None}
    moved = case.plan_with(beam=beams or None, **flat).sample(case.model.shift(dra=east, ddec=north))
    turns = case.arguments["u"] * east + case.arguments["v"] * north
    case.assert_samples(moved, case.plan_with(**flat).sample(case.model) * np.exp(2j * np.pi * turns))


def test_smearing_moves_with_its_centre_and_only_dims_a_point(case):
    east, north = case.rng.uniform(-20, 20, 2) * arcsec
    bare = {"w": None, "field_radius": None, "beam": None, "pointing": None}
    still, moved = (case.plan_with(**bare, smearing=ct.Smearing(2e10, dra=k * east, ddec=k * north)) for k in (0, 1))
    fringe = np.exp(2j * np.pi * (case.arguments["u"] * east + case.arguments["v"] * north))
    expected = still.sample(case.model) * fringe
    np.testing.assert_allclose(moved.sample(case.model.shift(east, north)), expected, atol=4e-3)
    point = ct.Point(1.0, dra=east, ddec=north)
    case.assert_samples(moved.sample(point), fringe)
    assert abs(still.sample(point)).max() <= 1 + TOLERANCE


def test_turning_everything_changes_nothing(case):
    angle = case.rng.uniform(0, 6)

    def turned(thing):
        dra, ddec = rotate(thing.dra, thing.ddec, -angle)
        return replace(thing, dra=dra, ddec=ddec)

    u, v = rotate(case.arguments["u"], case.arguments["v"], -angle)
    plan = case.plan_with(u=u, v=v, beam=[turned(beam) for beam in case.plan.beam or ()] or None)
    first, second = (replace(turned(part), pa=part.pa + angle) for part in case.parts)
    case.assert_samples(plan.sample(first + second, turned(case.calibration)), case.samples)
    case.assert_chi2(plan.chi2(first + second, turned(case.calibration)), case.plan.chi2(case.model, case.calibration))


def test_opposite_baselines_are_conjugate_and_the_order_of_the_rows_does_not_matter(case):
    order, sign = case.rng.permutation(len(case.samples)), np.where(case.arguments["dataset"], -1, 1)

    def mirrored(vis):
        return vis.real + 1j * sign * vis.imag

    columns = {name: case.arguments[name] for name in _COLUMNS if name in case.arguments}
    columns |= {name: sign * columns[name] for name in ("u", "v", "w") if name in columns}
    columns["vis"] = mirrored(columns["vis"])
    plan = case.plan_with(**{name: column[order] for name, column in columns.items()})
    case.assert_samples(plan.sample(case.model, case.calibration), mirrored(case.samples)[order])
    case.assert_chi2(plan.chi2(case.model, case.calibration), case.plan.chi2(case.model, case.calibration))


def test_a_batch_is_its_walkers_and_a_pickle_is_its_plan(case):
    models = [case.model, 0.5 * case.model.shift(dra=arcsec)]
    calibrations = [case.calibration, replace(case.calibration, gain=case.calibration.weight_scale)]
    cotangents = case.rng.normal(size=(2, len(case.samples), 2)) @ [1, 1j]
    copy = object.__new__(ct.Plan)
    copy.__setstate__(pickle.loads(pickle.dumps(case.plan.__getstate__())) | {"identity": case.rng.bytes(16)})
    likelihoods = copy.log_likelihood(ct.stack(models), ct.stack(calibrations))
    of_parts, of_calibration = copy.pull_back(ct.stack(models), cotangents, ct.stack(calibrations))
    for walker, (model, calibration) in enumerate(zip(models, calibrations, strict=True)):
        case.assert_chi2(likelihoods[walker], case.plan.log_likelihood(model, calibration))
        own_parts, own_calibration = case.plan.pull_back(model, cotangents[walker], calibration)
        for together, alone in zip((*of_parts, of_calibration), (*own_parts, own_calibration), strict=True):
            for name, expected in vars(alone).items():
                bound = 1e-7 * np.max(abs(expected)) + 1e-9
                np.testing.assert_allclose(getattr(together, name)[walker], expected, atol=bound, err_msg=name)


def assert_predicts(derivatives, case, function):
    """The derivatives predict the change of `function` when all the fields of each thing move a little, at random."""
    things = [*case.parts, case.calibration]
    for index, own in enumerate(derivatives):
        values = {name: getattr(things[index], name) for name in vars(own)}
        steps = {name: 1e-4 * value * case.rng.uniform(-1, 1, np.shape(value)) for name, value in values.items()}
        ends = []
        for sign in 1, -1:
            moved = things.copy()
            moved[index] = replace(things[index], **{name: values[name] + sign * steps[name] for name in values})
            ends.append(function(moved[0] + moved[1], moved[2]))
        changes = [getattr(own, name) * step for name, step in steps.items()]
        bound = 1e-4 * sum(np.sum(abs(change)) for change in changes)
        assert sum(map(np.sum, changes)) == pytest.approx((ends[0] - ends[1]) / 2, abs=bound)


def test_pull_back_is_the_adjoint_of_sample(case):
    cotangent = case.rng.normal(size=(len(case.samples), 2)) @ [1, 1j]
    of_parts, of_calibration = case.plan.pull_back(case.model, cotangent, case.calibration)
    assert_predicts([*of_parts, of_calibration], case, lambda *both: np.vdot(cotangent, case.plan.sample(*both)).real)


def test_the_gradient_is_that_of_chi2(case):
    _, of_parts, of_calibration = case.plan.gradient(case.model, case.calibration)
    assert_predicts([*of_parts, of_calibration], case, case.plan.chi2)


def test_chi2_is_the_quadratic_that_the_normal_equations_give(case):
    first, second = case.parts
    others = [second, second.shift(ddec=arcsec)]
    matrix, vector = case.plan.normal_equations(ct.stack(others), first, case.calibration)
    multiples = case.rng.uniform(-1, 1, 2)
    predicted = case.plan.chi2(first, case.calibration) - 2 * multiples @ vector + multiples @ matrix @ multiples
    model = first + multiples[0] * others[0] + multiples[1] * others[1]
    case.assert_chi2(predicted, case.plan_with(field_radius=None).chi2(model, case.calibration))


def test_a_model_fits_its_own_samples(case):
    zero = pytest.approx(0, abs=TOLERANCE * len(case.samples))
    assert case.plan_with(vis=case.samples).chi2(case.model, case.calibration) == zero


@pytest.mark.parametrize("seed", range(len(KINDS)), ids=KINDS)
def test_nodes_give_the_chi2_of_the_rows_however_those_are_cut_into_pieces(seed):
    case = Case.random(seed, ["compressed"])
    columns = {name: case.arguments[name] for name in _COLUMNS if name in case.arguments}
    data, piece = ct.Visibilities(**columns), case.rng.integers(0, 3, len(case.samples))
    pieces = [data.select(piece == number) for number in range(3)]
    from_pieces = ct.Plan.from_pieces(pieces, field_radius=FIELD, keep_channels=True, tolerance=TOLERANCE)
    scaled = columns["weights"] * case.calibration.weight_scale[columns["dataset"]]
    for plan in case.plan, from_pieces:
        case.assert_chi2(plan.chi2(case.model, case.calibration), scaled @ abs(columns["vis"] - case.samples) ** 2)
    assert from_pieces.nodes < len(data) / 4 and not case.plan.stats().uncompressed_models


@pytest.mark.parametrize("kind", KINDS)
def test_an_image_drawn_anywhere_moves_with_its_model(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    model, (east, north) = random_source(rng, kind), rng.uniform(-20, 20, 2) * arcsec
    grid = {"shape": (40, 31), "pixel_size": 0.5 * arcsec, "frequency": CHANNELS[1]}
    here, moved = model.to_image(**grid, dra=0.0, ddec=0.0), (-3 * model).shift(dra=east, ddec=north)
    there = moved.to_image(**grid, origin="lower", dra=east, ddec=north + 0.5 * arcsec)
    np.testing.assert_allclose(there.pixels[::-1], -3 * here.pixels, atol=1e-6 * here.pixels.max())
