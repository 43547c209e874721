#include "narrowcast/cli/run/picture.h"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/file/output_file.h"

namespace narrowcast::cli {
namespace {

using Colour = std::array<double, 3>;

constexpr size_t kLeastPixels = 600;  // along the longer side
constexpr Colour kAbove = {170, 20, 35};
constexpr Colour kBelow = {25, 80, 160};

// The strongest hundredth gets the full colour, so that a few peaks do not wash out the rest.
double full_scale(std::span<const double> values) {
  std::vector<double> sizes;
  for (const double value : values) {
    if (value != 0 && std::isfinite(value)) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return 1;
  const auto strong = sizes.begin() + std::ssize(sizes) * 99 / 100;
  std::ranges::nth_element(sizes, strong);
  return *strong;
}

}  // namespace

void draw_field(std::span<const double> values, size_t width, const std::string& path) {
  const size_t height = values.size() / width;
  const size_t zoom = (kLeastPixels - 1) / std::max(width, height) + 1;
  const double scale = full_scale(values);
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(width * zoom),
                     .height = static_cast<png_uint_32>(height * zoom),
                     .format = PNG_FORMAT_RGB};
  std::vector<uint8_t> pixels;
  for (size_t y = 0; y < image.height; ++y) {
    for (size_t x = 0; x < image.width; ++x) {
      const double value = values[y / zoom * width + x / zoom];
      const double strength = std::fmin(std::abs(value) / scale, 1);
      for (const double full : value < 0 ? kBelow : kAbove)
        pixels.push_back(static_cast<uint8_t>(std::lround(std::lerp(255, full, strength))));
    }
  }
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw Error(std::string("cannot draw the picture: ") + image.message).in_file(path);
  }
  OutputFile file(path);
  file.write(Bytes(bytes).first(size));
  file.commit();
}

}  // namespace narrowcast::cli
