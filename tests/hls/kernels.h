// The kernels of probe.proto, for programs that do not include Xilinx's headers.
#pragma once

#include <cstddef>
#include <functional>

enum class Kernel { kAsGenerated, kProbe };

void reset_kernel();

// The kernel calls `wait` whenever it finds a port empty.
void run_kernel(Kernel kernel, const std::function<void()>& wait);

// In all its ports.
size_t unread_beats();
