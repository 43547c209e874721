// RecordTile: up to kTile records on their way between columns and a payload. They are held as
// planes: plane k has bits 64k to 64k + 63 of each, so a member is one shift away from its codes.
#pragma once

#include <cstdint>
#include <memory>

#include "narrowcast/pack/cpu/dense.h"
#include "narrowcast/pack/packed_view.h"

namespace narrowcast::cpu {

class RecordTile {
 public:
  explicit RecordTile(int width);

  // Records [first, first + count). `first` is a multiple of 8.
  void move_to(uint64_t first, size_t count);

  // Takes every member, lowest first, and then writes the records into the whole array's payload.
  void put(const Route& route, const ArrayRef& column, int offset);
  void store(MutableBytes payload);

  // Reads only the planes that the member lies in, and each of them once.
  void get(const Route& route, Bytes payload, int offset, const MutableArrayRef& column);

 private:
  uint64_t* plane(int index) const;
  const uint64_t* loaded_plane(Bytes payload, int index);
  std::byte* plane_bytes(int index) const { return reinterpret_cast<std::byte*>(plane(index)); }

  Tile codes_;
  int width_;
  std::shared_ptr<std::byte[]> planes_;
  uint64_t first_ = 0;
  size_t count_ = 0;
  uint32_t loaded_ = 0;  // a bit for each plane
};

}  // namespace narrowcast::cpu
