# AMD's runtime for Alveo cards. Its own packages set XILINX_XRT.
include(FindPackageHandleStandardArgs)

find_path(Xrt_INCLUDE_DIR experimental/xrt_ip.h
  HINTS $ENV{XILINX_XRT}/include /opt/xilinx/xrt/include PATH_SUFFIXES xrt)
find_library(Xrt_LIBRARY xrt_coreutil HINTS $ENV{XILINX_XRT}/lib /opt/xilinx/xrt/lib)
find_library(Xrt_UUID_LIBRARY uuid)
find_package_handle_standard_args(Xrt
  REQUIRED_VARS Xrt_LIBRARY Xrt_INCLUDE_DIR Xrt_UUID_LIBRARY
  REASON_FAILURE_MESSAGE "On Debian, install libxrt-dev and uuid-dev.")
