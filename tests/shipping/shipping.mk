# Each way to get cittert, tried as a user would. They are slow, so they stay out of `make test`.

ROUTES := $(addprefix shipping-,wheel sdist git conda)
.PHONY: shipping $(ROUTES) shipping-crate shipping-manylinux shipping-openmp
shipping: $(ROUTES) shipping-crate $(if $(filter Linux,$(SYSTEM)),shipping-manylinux shipping-openmp)

shipping-wheel: wheel
shipping-sdist: sdist
shipping-conda: conda
$(ROUTES): shipping-%:
	PYTHON="$(PYTHON)" CONDA="$(CONDA)" tests/shipping/run $*

shipping-crate:
	CARGO_PROFILE_DEV_OPT_LEVEL=0 $(CARGO) package --locked --allow-dirty --package cittert \
	    --target-dir "$(CARGO_TARGET_DIR)/shipping"

# conda-forge's PyTorch, MKL and scikit-learn share LLVM's runtime. PyPI's each bring one of their own.
CONDA_NEIGHBOURS := $(CURDIR)/build/conda-neighbours
PYPI_NEIGHBOURS := $(CURDIR)/build/pypi-neighbours

$(CONDA_NEIGHBOURS)/.ready:
	$(call conda_create,$(@D)) python=3.11 pip "pytorch=*=cpu_mkl*" "libblas=*=*mkl" scikit-learn
	touch $@

$(PYPI_NEIGHBOURS)/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile torch mkl scikit-learn
	touch $@

shipping-openmp: wheel $(CONDA_NEIGHBOURS)/.ready $(PYPI_NEIGHBOURS)/.ready
	set -e; for python in $(CONDA_NEIGHBOURS)/bin/python $(PYPI_NEIGHBOURS)/bin/python; do \
	    $$python -m pip install --quiet --force-reinstall --no-deps dist/cittert-*.whl; \
	    for order in "cittert torch mkl sklearn" "torch mkl sklearn cittert" "mkl cittert sklearn torch" \
	        "sklearn cittert torch mkl"; do $$python tests/shipping/neighbours.py $$order; done; \
	done

# Unlike maturin, auditwheel also reads the libraries that the wheel carries.
shipping-manylinux: wheel
	$(WHEEL_TOOLS)/bin/auditwheel show dist/cittert-*.whl | tr '\n' ' ' | grep -o 'platform *tag: *"manylinux_2_17_[^"]*"'
