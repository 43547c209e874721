# shellcheck shell=bash
# How ./dev installs the peers of each benchmark, builds it and runs it.

# build_with_peers TARGET...
build_with_peers() {
  build release narrowcast_kernels
  cmake build/release --log-level WARNING >&2  # to find the peers that were just installed
  build release "$@"
}

bench() {
  local name=$1
  shift
  # OpenBLAS, NumPy's too, takes a processor that is newer than itself for an old one.
  ! grep -q avx512vl /proc/cpuinfo || export OPENBLAS_CORETYPE=SkylakeX
  case $name in
    python)
      enable_python
      build/python/bin/pip install --quiet --disable-pip-version-check apytypes==0.5.1
      build release ncast narrowcast_python python_baseline
      PYTHONPATH=build/release/python build/python/bin/python -B bench/python_bench.py \
        --ncast build/release/bin/ncast "$@"
      ;;
    python-cuda)
      enable_python
      build/python/bin/pip install --quiet --disable-pip-version-check 'torch==2.11.*'
      build release narrowcast_python
      PYTHONPATH=build/release/python build/python/bin/python -B bench/python_bench.py to_gpu loader
      build/python/bin/python -B bench/kernels/advect_torch.py
      ;;
    halo) example mpi_halo "$@" ;;
    python-messages)
      enable_python
      build release narrowcast_python
      PYTHONPATH=build/release/python build/python/bin/python -B bench/python_messages_bench.py "$@"
      ;;
    python-channels)
      enable_python
      build release narrowcast_python
      PYTHONPATH=build/release/python tests/channel/mpirun.sh -n 2 \
        build/python/bin/python -B -m mpi4py bench/python_channel_bench.py
      ;;
    python-kernels)
      enable_python
      build release ncast narrowcast_python
      PYTHONPATH=build/release/python build/python/bin/python -B bench/kernels/python_kernels.py \
        build/release/bin/ncast
      OPENBLAS_NUM_THREADS=1 PYTHONPATH=build/release/python build/python/bin/python -B \
        bench/kernels/beside_numpy.py
      ;;
    array-sweep | scaling)
      enable_python
      build release ncast narrowcast_python
      PYTHONPATH=build/release/python build/python/bin/python -B "bench/${name//-/_}.py" \
        build/release/bin/ncast "$@"
      ;;
    files)
      build release ncast
      "$(base_python)" bench/files.py build/release/bin/ncast "$@"
      ;;
    tables)
      enable_python
      build/python/bin/pip install --quiet --disable-pip-version-check pandas==3.1.2 'pyarrow==27.*'
      build release ncast
      build/python/bin/python -B bench/tables.py build/release/bin/ncast "$@"
      ;;
    rtl)
      install python3-matplotlib
      build release rtl_bench
      build/release/bin/rtl_bench build/rtl.csv "$@"
      "$(base_python)" bench/rtl/plot.py build/rtl.csv build/rtl.svg
      echo "The plots are in build/rtl.svg." >&2
      ;;
    ax)
      install libxsmm-dev
      build_with_peers ax_bench
      build/release/bin/ax_bench "$@"
      ;;
    fft)
      install libfftw3-dev python3-venv
      mkl=()
      if [[ $(uname -m) == x86_64 ]]; then
        [[ -x build/mkl/bin/pip ]] || python3 -m venv build/mkl
        build/mkl/bin/pip install --quiet --disable-pip-version-check mkl==2026.3.0
        mkl=("$PWD/build/mkl/lib/libmkl_rt.so.3")
      fi
      build_with_peers fft_bench
      MKL_THREADING_LAYER=SEQUENTIAL build/release/bin/fft_bench "${mkl[@]}"
      ;;
    heston)
      install libquantlib0-dev
      build_with_peers heston_bench heston_quantlib
      build/release/bin/heston_quantlib
      CUDA_VISIBLE_DEVICES='' build/release/bin/heston_bench "$@"
      ;;
    heston-cuda)
      build release heston_bench
      build/release/bin/heston_bench 16000000
      ;;
    gemm | gemv)
      install libopenblas-serial-dev libdnnl-dev
      build_with_peers "${name}_bench"
      OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 "build/release/bin/${name}_bench"
      ;;
    devito)
      enable_python
      build/python/bin/pip install --quiet --disable-pip-version-check devito==4.8.23
      build release narrowcast_python
      PYTHONPATH=build/release/python build/python/bin/python -B bench/kernels/devito_bench.py "$@"
      ;;
    flow-rtl)
      build release flow_rtl_bench
      build/release/bin/flow_rtl_bench
      ;;
    logic)
      install yosys
      build release ncast
      bench/rtl/logic.sh build/release/bin/ncast build/logic "$@"
      ;;
    mpi)
      build release mpi_bench
      tests/channel/mpirun.sh -n 2 build/release/bin/mpi_bench
      ;;
    mpi-link)
      install iproute2
      build release mpi_bench
      bench/slow_link.sh build/release/bin/mpi_bench --link
      ;;
    codec | sweep | suggest | stencil | flow | designs | fabric | channel | message | cuda | ax-cuda | \
      message-sweep | stencil-cuda | gemv-cuda | link | tiers)
      if [[ $name == *cuda ]] && ! command -v nvcc >/dev/null; then
        echo "The $name benchmark needs nvcc on PATH." >&2
        return
      fi
      build release "${name//-/_}_bench"
      "build/release/bin/${name//-/_}_bench" "$@"
      ;;
    *) usage >&2 && exit 2 ;;
  esac
}
