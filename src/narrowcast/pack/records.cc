#include "narrowcast/pack/records.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/pack/cpu/record_tile.h"
#include "narrowcast/pack/cpu/shares.h"

namespace narrowcast {

using namespace detail;

namespace {

template <class Work>
void for_each_tile(const RecordFormat& format, uint64_t total, int threads, const Work& work) {
  share_records(total, threads, [&](uint64_t first, uint64_t count) {
    cpu::RecordTile tile(format.width);
    for (const uint64_t end = first + count; first < end; first += cpu::kTile) {
      tile.move_to(first, std::min<uint64_t>(cpu::kTile, end - first));
      work(tile);
    }
  });
}

}  // namespace

const RecordFormat::Member& RecordFormat::member(std::string_view member_name) const {
  const auto found = std::ranges::find(members, member_name, &Member::name);
  if (found != members.end()) return *found;
  std::string names;
  for (const Member& known : members) names.append(names.empty() ? "" : ", ").append(known.name);
  throw Error(fmt::format("{} has no member \"{}\"; it has {}", name, member_name, names));
}

const RecordFormat::Member& RecordFormat::member(const MutableColumn& column,
                                                 uint64_t count) const {
  const Member& found = member(column.name);
  if (column.values.count == count) return found;
  throw Error(fmt::format("there are {} records, but room for {}", count, column.values.count))
      .in_field(found.name);
}

std::vector<ArrayRef> RecordFormat::match(std::span<const Column> columns) const {
  std::vector<ArrayRef> values(members.size());
  std::vector<bool> is_given(members.size());
  for (const Column& column : columns) {
    const size_t index = &member(column.name) - members.data();
    if (is_given[index]) throw Error("this member has two columns").in_field(column.name);
    if (column.values.shape != columns[0].values.shape) {
      throw Error(fmt::format("the column has the shape {}, but {} has {}",
                              to_string(column.values.shape), columns[0].name,
                              to_string(columns[0].values.shape)))
          .in_field(column.name);
    }
    is_given[index] = true;
    values[index] = column.values;
  }
  for (size_t i = 0; i < members.size(); ++i) {
    if (is_given[i]) continue;
    throw Error("this member has no column, and a record has every member")
        .in_field(members[i].name);
  }
  return values;
}

RecordFormat RecordFormat::as_codes() const {
  RecordFormat codes = *this;
  for (Member& each : codes.members) each.format = Format::integer(each.format.width, false);
  return codes;
}

void check_record_bytes(uint64_t count, int width, size_t size) {
  if (count > kMaxCount / width) {
    throw Error(fmt::format("a count of {} records is past all limits", count));
  }
  if (size == dense_bytes(count, width)) return;
  throw Error(fmt::format("{} records of {} bits need {} bytes, but there are {}", count, width,
                          dense_bytes(count, width), size));
}

void detail::share_records(uint64_t count, int threads,
                           const std::function<void(uint64_t, uint64_t)>& work) {
  const cpu::Shares shares(count, threads);
  shares.run([&](size_t share) { work(shares.first(share), shares.count(share)); });
}

void pack_columns(const RecordFormat& format, std::span<const Column> columns, MutableBytes payload,
                  const ColumnOptions& options) {
  const std::vector<ArrayRef> values = format.match(columns);
  const uint64_t count = values[0].count();
  check_record_bytes(count, format.width, payload.size());
  std::vector<Route> routes;
  for (const RecordFormat::Member& member : format.members) {
    const ArrayRef& column = values[routes.size()];
    // An array knows how to keep to a max_error, at the price of a second conversion.
    if (options.max_error)
      in_member(member, [&] { pack(column, member.format, options.of(member)); });
    routes.push_back(pack_route(column.dtype, member.format, options.of(member).overflow));
  }
  for_each_tile(format, count, options.threads, [&](cpu::RecordTile& tile) {
    for (size_t i = 0; i < routes.size(); ++i) {
      const RecordFormat::Member& member = format.members[i];
      in_member(member, [&] { tile.put(routes[i], values[i], member.offset); });
    }
    tile.store(payload);
  });
}

void unpack_columns(const RecordFormat& format, Bytes payload, uint64_t count,
                    std::span<const MutableColumn> columns, const UnpackOptions& options) {
  check_record_bytes(count, format.width, payload.size());
  std::vector<const RecordFormat::Member*> members;
  std::vector<Route> routes;
  for (const MutableColumn& column : columns) {
    members.push_back(&format.member(column, count));
    routes.push_back(unpack_route(members.back()->format, column.values.dtype, options.overflow));
  }
  for_each_tile(format, count, options.threads, [&](cpu::RecordTile& tile) {
    for (size_t i = 0; i < routes.size(); ++i) {
      in_member(*members[i],
                [&] { tile.get(routes[i], payload, members[i]->offset, columns[i].values); });
    }
  });
}

}  // namespace narrowcast
