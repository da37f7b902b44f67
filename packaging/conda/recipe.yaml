# The Python package, for rattler-build: `make conda`. It has the embedded FFT engine, and the environment's OpenMP.

context:
  manifest: ${{ load_from_file("../../Cargo.toml") }}

package:
  name: cittert
  version: ${{ manifest.workspace.package.version }}

source:
  path: ../..

build:
  number: 0
  skip: win
  python:
    version_independent: true
    entry_points:
      - cittert = cittert._command.main:main
  script:
    env:
      CARGO_PROFILE_RELEASE_OPT_LEVEL: ${{ env.get("CARGO_PROFILE_RELEASE_OPT_LEVEL", default="3") }}
      CITTERT_REQUIRE_OPENMP: "1"
    content:
      - export CITTERT_LIBOMP_PREFIX="$PREFIX"
      - $PYTHON -m pip install . --no-deps --no-build-isolation

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - ${{ compiler("rust") }}
  host:
    - python 3.11.*
    - python-abi3
    - maturin >=1.9,<2
    - pip
    - if: osx
      then: llvm-openmp
      else: libgomp
  run:
    - python >=3.11
    - emcee >=3.1.6
    - numpy >=1.26
    - scipy >=1.11
    - tqdm >=4.60

tests:
  - script:
      - cittert | grep "(OpenMP)"

about:
  summary: Fast interferometer visibilities and chi-squared at a guaranteed accuracy, on CPU and GPU
  license: BSD-3-Clause
  license_file: LICENSE
