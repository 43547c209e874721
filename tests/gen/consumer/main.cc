#include <cstdio>
#include <vector>

#include "app/tile.nc.h"

int main() {
  using survey::nc::Tile;
  const std::vector<short> heights = {236, 1076, 483, 2047, 0, 512};
  const std::vector<std::byte> bytes = narrowcast::encode(narrowcast::Writer<Tile>{
      .name = "ridge", .place = {{.zoom = 12}}, .elevation = {heights, {2, 3}}});
  const auto tile = narrowcast::view<Tile>(bytes);
  std::printf("%zu bytes, %zu fields in a place\n", bytes.size(),
              narrowcast::layout_of<survey::nc::Place>().fields.size());
  return tile.elevation.unpack<short>() == heights && tile.place->zoom == 12 ? 0 : 1;
}
