find_package(PkgConfig REQUIRED)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr gmp)

narrowcast_test(number
  SOURCES convert_test.cc mpfr_oracle.cc type_test.cc
  USES test_support PkgConfig::MPFR)
