// What the manual's C++ examples take for granted.
#pragma once

#include <cmath>
#include <vector>

#include "narrowcast/link/device.h"
#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/file/reader.h"
#include "narrowcast/wire/file/writer.h"
#include "samples.nc.h"
#include "tile.nc.h"

#define FILTER_MODEL_PATH "filter_model.so"

namespace docs {

using namespace narrowcast;
using survey::nc::Event;
using survey::nc::Hit;

std::vector<float> load_weights();
std::vector<int16_t> load_heights();

extern std::vector<float> weights, xs;
extern std::vector<uint16_t> samples, energies;
extern std::vector<uint8_t> flags;
extern std::vector<std::byte> buffer, bytes;
extern Message tile;
extern Input input;
extern Accelerator filter;

}  // namespace docs
