"""Arrays of CuPy, PyTorch and JAX, in and out."""

import ctypes
import gc
from dataclasses import replace

import numpy as np
import pytest
from skies import FREQUENCY, IMAGE, MODELS, PIXEL, PROFILE, VIS, WEIGHTS, U, V, assert_within_tolerance, make_plan

import cittert as ct
from cittert import _core


class CuPy:
    def __init__(self, device):
        self.module = pytest.importorskip("cupy")
        self.put, self.get = self.module.asarray, self.module.asnumpy


class Torch:
    def __init__(self, device):
        self.module = pytest.importorskip("torch")
        self.put = lambda array: self.module.tensor(np.asarray(array), device=device)
        self.get = lambda tensor: tensor.cpu().numpy()


class Jax:
    def __init__(self, device):
        jax = pytest.importorskip("jax")
        jax.config.update("jax_enable_x64", True)
        self.module, self.get = jax.numpy, np.asarray
        self.put = lambda array: jax.device_put(np.asarray(array), jax.devices("cpu" if device == "cpu" else "gpu")[0])


@pytest.fixture(params=["torch-cpu", "jax-cpu", "cupy-cuda", "torch-cuda", "jax-cuda"])
def library(request):
    name, place = request.param.split("-")
    device = "cpu" if place == "cpu" else request.getfixturevalue("gpu")
    library = {"cupy": CuPy, "torch": Torch, "jax": Jax}[name](device)
    library.device = device
    return library


on_gpu = pytest.mark.parametrize("library", ["cupy-cuda", "torch-cuda", "jax-cuda"], indirect=True)


def test_any_field_and_any_column(library):
    rows = map(library.put, (U, V, VIS, WEIGHTS))
    plan = ct.Plan(*rows, frequency=library.put(MODELS["cube"].frequency)[:, None], device=library.device)
    expected = make_plan(device=library.device)
    for part in [MODELS[name] for name in ("image", "cube", "profile", "ring", "points")]:
        given = {name: library.put(getattr(part, name)) for name in part._fields if getattr(part, name) is not None}
        chi2 = plan.chi2(replace(part, **given))
        assert type(chi2) is float
        assert chi2 == pytest.approx(expected.chi2(part), rel=1e-11)
        assert make_plan().chi2(replace(part, **given)) == make_plan().chi2(part)
    inc = np.array([0.1, 0.2])
    np.testing.assert_allclose(plan.chi2(replace(PROFILE, inc=library.put(inc))), plan.chi2(replace(PROFILE, inc=inc)))


@pytest.mark.parametrize("dtype", [np.int32, np.float16, np.float32, np.float64])
def test_any_dtype_and_strides(library, dtype):
    plan, counts = make_plan(device=library.device), np.random.default_rng(0).integers(0, 9, (2, 11, 15)).astype(dtype)
    for view in lambda a: a, lambda a: a[1], lambda a: a[0].T, lambda a: a[:, 1:, ::2], lambda a: a[1, 3:]:
        expected = plan.chi2(ct.Image(view(counts).astype(float), PIXEL))
        np.testing.assert_allclose(plan.chi2(ct.Image(view(library.put(counts)), PIXEL)), expected, rtol=1e-11)


def test_bad_arrays_are_refused(library):
    plan, pixels = make_plan(device=library.device), np.ones((4, 5))
    with pytest.raises(TypeError, match="pixels is complex"):
        plan.chi2(ct.Image(library.put(pixels + 1j), PIXEL))
    pixels[2, 3] = np.nan
    with pytest.raises(ValueError, match=r"pixels\[2, 3\] is NaN"):
        plan.chi2(ct.Image(library.put(pixels), PIXEL))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_samples_go_into_out(library, dtype):
    plan, out = make_plan(device=library.device), library.put(np.zeros(U.shape, dtype))
    if isinstance(library, Jax):
        with pytest.raises(TypeError, match="immutable"):
            plan.sample(PROFILE, out=out)
        return
    assert plan.sample(PROFILE, out=out) is out
    np.testing.assert_allclose(library.get(out), plan.sample(PROFILE), atol=1e-7)
    with pytest.raises(ValueError, match="contiguous"):
        plan.sample(PROFILE, out=library.put(np.zeros(U.shape[::-1], dtype)).T)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64, np.complex128])
def test_a_cotangent_and_a_smoothed_cube(library, dtype):
    weights = np.where(np.arange(U.size).reshape(U.shape) % 7, WEIGHTS, 0)
    options = {"frequency": FREQUENCY, "spectral_response": ct.Hanning()}
    on_host, plan = (ct.Plan(U, V, VIS, weights, device=device, **options) for device in ("cpu", library.device))
    cube, cotangent = MODELS["cube"], (VIS if np.dtype(dtype).kind == "c" else VIS.real).astype(dtype)
    placed = replace(cube, pixels=library.put(cube.pixels))
    pulled = plan.pull_back(placed, library.put(cotangent.T.copy()).T), on_host.pull_back(cube, cotangent)
    for got, expected in pulled, (plan.gradient(placed)[1], on_host.gradient(cube)[1]):
        np.testing.assert_allclose(np.asarray(got.pixels), expected.pixels, atol=1e-9 * abs(expected.pixels).max())


def labelled_as_cuda(array):
    """NumPy's own DLPack capsule, with the device type that follows the data pointer changed to CUDA's."""
    capsule = array.__dlpack__()
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p)).value = 2
    return capsule


def test_only_dense_floats_on_a_gpu_are_read_in_place():
    array = np.ones((2, 3, 4))
    for dense in array, array.astype(np.float32), array + 0j, array[1, 1:], array[::2], array[:, :0]:
        assert tuple(_core.borrow(labelled_as_cuda(dense)).shape) == dense.shape
    for other in array.T, array[::-1], array[..., :2], array.astype(int), array.astype(np.float16):
        assert _core.borrow(labelled_as_cuda(other)) is None
    assert _core.borrow(array.__dlpack__()) is None


@on_gpu
def test_pixels_and_their_derivative_never_visit_the_host(library):
    plan, pixels = make_plan(device=library.device), np.random.default_rng(0).random((512, 512)) / 1e6
    expected = plan.gradient(ct.Image(pixels, PIXEL))[1]
    before = plan.stats()
    gradient = plan.gradient(ct.Image(library.put(pixels), PIXEL))[1]
    after = plan.stats()
    copied = after.bytes_to_device + after.bytes_from_device - before.bytes_to_device - before.bytes_from_device
    assert copied < pixels.nbytes / 10
    assert isinstance(gradient.pixels, ct.DeviceArray)
    assert gradient.dra == pytest.approx(expected.dra, rel=1e-9)
    derivative = library.get(library.module.from_dlpack(gradient.pixels))
    np.testing.assert_allclose(derivative, expected.pixels, atol=1e-9 * np.abs(expected.pixels).max())


@on_gpu
def test_samples_left_on_the_gpu_outlive_their_plan(library, precision):
    plan = make_plan(device=library.device, precision=precision)
    samples = plan.sample(IMAGE, on_device=True)
    assert (samples.shape, samples.dtype, samples.device) == (U.shape, plan.sample(IMAGE).dtype, library.device)
    copy, taken = np.asarray(samples), library.module.from_dlpack(samples)
    assert_within_tolerance(copy, IMAGE, plan)
    samples.__dlpack__()  # A capsule that nobody takes must free only its own share.
    del samples, plan
    gc.collect()
    make_plan(device=library.device, precision=precision).sample(PROFILE, on_device=True)
    np.testing.assert_array_equal(library.get(taken), copy)


def assert_waits_for(plan, late_ones):
    """`late_ones` returns at once with an array that is still zero, and becomes ones after slow work on its stream."""
    expected = plan.chi2(ct.Image(np.ones((64, 64)), PIXEL))
    # The first round compiles kernels and allocates, which would hide a race.
    for _ in range(3):
        assert plan.chi2(ct.Image(late_ones(), PIXEL)) == pytest.approx(expected, rel=1e-11)


def test_a_call_waits_for_a_cupy_stream(gpu):
    cupy = pytest.importorskip("cupy")
    plan, work, pixels = make_plan(device=gpu), cupy.ones(200_000_000), cupy.zeros((64, 64))
    cupy.cuda.runtime.deviceSynchronize()

    def late_ones():
        pixels.fill(0)
        for _ in range(50):
            cupy.sin(work, out=work)
        pixels.fill(1)
        return pixels

    with cupy.cuda.Stream(non_blocking=True):
        assert_waits_for(plan, late_ones)


def test_a_call_waits_for_a_torch_stream(gpu):
    torch = pytest.importorskip("torch")
    plan, work, pixels = make_plan(device=gpu), torch.ones(400_000_000, device=gpu), torch.zeros(64, 64, device=gpu)
    torch.cuda.synchronize()

    def late_ones():
        pixels.zero_()
        for _ in range(50):
            work.sin_()
        return pixels.fill_(1)

    assert_waits_for(plan, late_ones)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert_waits_for(plan, late_ones)


@pytest.mark.parametrize("library", ["jax-cuda"], indirect=True)
def test_a_call_waits_for_jax(library):
    import jax

    @jax.jit
    def late_ones(work):
        for _ in range(10):
            work = work @ work
        return work[:64, :64] * 4096

    work = library.put(np.full((4096, 4096), 1 / 4096))
    assert_waits_for(make_plan(device=library.device), lambda: late_ones(work))
