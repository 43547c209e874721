# All that the build and its tests need, for a user without root:
#   micromamba create -f environment.yml && micromamba activate narrowcast && ./dev test
name: narrowcast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - c-compiler
  - cxx-compiler
  - fortran-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - cli11 >=2.1
  - fmt >=9
  - libboost-devel >=1.74
  - libhwy >=1.0.3
  - libpng >=1.6
  - libprotobuf >=3.21
  - libzip
  - nlohmann_json >=3.11
  - openmpi 4.*  # the tests keep to loopback, which the launcher of version 5 refuses
  - xxhash
  - zlib
  # ./dev makes a virtual environment of this Python for the package and its tests.
  - python >=3.11
  - pip
  # The rtl device
  - make
  - verilator
  # The demo's terrain is matplotlib's sample.
  - matplotlib-base
  # The tests
  - gmock
  - gmp
  - gtest
  - mpfr
  - numpy
