// Draws the ranks in rows, in their order, with the width that makes the cables shortest.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>

#include "narrowcast/channel/fabric/routes.h"
#include "narrowcast/number/printable.h"

namespace narrowcast::channel {
namespace {

using Point = std::complex<double>;

constexpr double kBoxHeight = 52;
constexpr double kGap = 80;
constexpr double kLetterWidth = 6.7;

// A slanted cable counts double, and of equally good widths the widest wins.
int best_columns(const Topology& topology) {
  const std::vector<Plug> cables = topology.cables();
  std::pair<int, int> best = {INT32_MAX, 0};
  for (int columns = 1; columns <= topology.ranks(); ++columns) {
    int length = 0;
    for (const Plug plug : cables) {
      const int far = topology.far_end(plug).rank;
      const int across = std::abs(far % columns - plug.rank % columns);
      const int down = far / columns - plug.rank / columns;
      length += (across + down) * (across != 0 && down != 0 ? 2 : 1);
    }
    best = std::min(best, {length, -columns});
  }
  return -best.second;
}

std::string text_at(Point place, std::string_view style, std::string_view text) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", place.real(),
                     place.imag() + 4, style, markup_text(text));
}

class Drawing {
 public:
  explicit Drawing(const Topology& topology)
      : topology_(topology), columns_(best_columns(topology)) {
    size_t letters = 8;
    for (const Device& device : topology.devices) {
      letters = std::max({letters, device.name.size(), device.program.size()});
    }
    box_ = {kLetterWidth * static_cast<double>(letters) + 16, kBoxHeight};
    pitch_ = box_ + Point(kGap, kGap);
  }

  std::string svg() const {
    const Point size = centre({columns_ - 1, (topology_.ranks() - 1) / columns_}) + pitch_;
    std::string text = fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0:.0f} {1:.0f}\" "
        "font-family=\"monospace\" font-size=\"11\" text-anchor=\"middle\">\n"
        "<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"white\"/>\n",
        size.real(), size.imag());
    std::map<std::pair<int, int>, int> parallel;
    std::string labels;
    for (const Plug plug : topology_.cables()) {
      text += cable(plug, parallel[{plug.rank, topology_.far_end(plug).rank}]++, labels);
    }
    for (int rank = 0; rank < topology_.ranks(); ++rank) text += device(rank);
    return text + labels + "</svg>\n";
  }

 private:
  Point centre(std::pair<int, int> cell) const {
    return {(cell.first + 1) * pitch_.real(), (cell.second + 1) * pitch_.imag()};
  }
  Point centre(int rank) const { return centre({rank % columns_, rank / columns_}); }

  // Where a ray from a box's centre has just left it.
  Point rim(Point direction) const {
    return direction / std::max(std::abs(direction.real()) / (box_.real() / 2 + 9),
                                std::abs(direction.imag()) / (box_.imag() / 2 + 9));
  }

  // One that would pass behind boxes, or lie on another, leaves at a slant and runs beside them.
  std::string cable(Plug plug, int earlier, std::string& labels) const {
    const Plug far = topology_.far_end(plug);
    const Point from = centre(plug.rank);
    const Point to = centre(far.rank);
    const Point span = to - from;
    const bool is_long = std::abs(span.real()) > 1.5 * pitch_.real() ||
                         std::abs(span.imag()) > 1.5 * pitch_.imag() || span == Point();
    const Point along = span == Point() ? Point(1, 0) : span / std::abs(span);
    const Point side = rim(along * Point(0, -1));
    const int lane = earlier + (is_long ? 1 : 0);
    const Point aside = lane == 0 ? Point() : side * (1 + 12 * lane / std::abs(side));
    const Point out = 0.5 * rim(along) + aside;
    const Point back = -0.5 * rim(along) + aside;
    for (const auto& [place, link] :
         {std::pair(from + rim(out), plug.link), std::pair(to + rim(back), far.link)}) {
      labels += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"7\" fill=\"#345\"/>",
                            place.real(), place.imag()) +
                text_at(place, "fill=\"white\"", fmt::to_string(link));
    }
    std::string points;
    for (const Point point : {from, from + out, to + back, to}) {
      points += fmt::format("{:.1f},{:.1f} ", point.real(), point.imag());
    }
    return fmt::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\"/>\n",
                       points, lane == 0 ? "#345" : "#d70");
  }

  std::string device(int rank) const {
    const Point corner = centre(rank) - box_ / 2.0;
    const Point line(0, 14);
    return fmt::format(
               "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" rx=\"6\" "
               "fill=\"#e8f0fa\" stroke=\"#345\"/>\n",
               corner.real(), corner.imag(), box_.real(), box_.imag()) +
           text_at(centre(rank) - line, "font-weight=\"bold\"", fmt::format("rank {}", rank)) +
           text_at(centre(rank), "", topology_.devices[rank].name) +
           text_at(centre(rank) + line, "fill=\"#567\"", topology_.devices[rank].program);
  }

  const Topology& topology_;
  int columns_;
  Point box_;
  Point pitch_;
};

}  // namespace

std::string to_svg(const Topology& topology) {
  topology.check();
  return Drawing(topology).svg();
}

}  // namespace narrowcast::channel
