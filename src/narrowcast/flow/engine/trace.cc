// Writes a run in the Trace Event Format, which Perfetto and chrome://tracing open.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "narrowcast/flow/engine/graph.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/text/json.h"

namespace narrowcast::flow::engine {
namespace {

// A track with more events than this is summed up in as many equal spans of time.
constexpr Cycle kMostEvents = 4096;

enum Group { kStages = 1, kStreams, kPorts };

class TraceWriter {
 public:
  TraceWriter(const Graph& graph, std::ostream& out) : graph_(graph), out_(out) {
    for (const Process& process : graph.scheduler.processes()) {
      if (!process.is_service()) end_ = std::max(end_, process.now());
    }
    span_ = std::max<Cycle>(1, (end_ + kMostEvents - 1) / kMostEvents);
  }

  void write() {
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    const char* separator = "\n";
    for (const auto& [group, name] :
         {std::pair(kStages, "Stages"), std::pair(kStreams, "Fill of streams"),
          std::pair(kPorts, "Use of ports, %")}) {
      out_ << fmt::format(
          R"~({}{{"ph":"M","pid":{},"name":"process_name","args":{{"name":"{} (modelled)"}}}})~",
          std::exchange(separator, ",\n"), int{group}, name);
    }
    for (const Process& process : graph_.scheduler.processes()) stage(process);
    for (const auto& fifo : graph_.fifos) counter(kStreams, fifo->name, "tokens", fill_of(*fifo));
    for (const Port* port : graph_.ports) counter(kPorts, port->name(), "busy", use_of(*port));
    out_ << "\n]}\n";
  }

 private:
  // Busy, where `pause` is null.
  struct Slice {
    const Pause* pause;
    Cycle start;
    Cycle end;
  };

  static std::string label(const Pause* pause) {
    if (pause == nullptr) return "busy";
    if (pause->kind == Lost::kDraining) return "draining";
    return (pause->kind == Lost::kStarved ? "starved by " : "blocked by ") + *pause->cause;
  }

  double micros(Cycle cycle) const { return static_cast<double>(cycle) / graph_.board.clock_mhz; }
  size_t spans() const { return (end_ + span_ - 1) / span_; }

  void slice(size_t track, const std::string& name, Cycle start, Cycle end) {
    // Viewers keep whole nanoseconds, and slices that rounding makes overlap would nest.
    const auto nanos = [&](Cycle cycle) { return std::round(1000 * micros(cycle)); };
    out_ << fmt::format(
        ",\n"
        R"({{"ph":"X","pid":{},"tid":{},"name":{},"ts":{:.3f},"dur":{:.3f},)"
        R"("args":{{"cycle":{},"cycles":{}}}}})",
        int{kStages}, track, json_string(name), nanos(start) / 1000,
        (nanos(end) - nanos(start)) / 1000, start, end - start);
  }

  std::vector<Slice> slices_of(const Process& process) const {
    std::vector<Slice> slices;
    Cycle time = 0;
    const auto add = [&](const Pause* pause, Cycle until) {
      until = std::min(until, end_);
      if (until > time) slices.push_back({pause, std::exchange(time, until), until});
    };
    for (const Pause& pause : *process.tally().pauses) {
      add(nullptr, pause.start);
      add(&pause, pause.start + pause.cycles);
    }
    add(nullptr, process.now());
    return slices;
  }

  void stage(const Process& process) {
    const size_t track = kPorts + 1 + process.index();  // no thread's number may be a process's
    out_ << fmt::format(
        ",\n"
        R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
        int{kStages}, track, json_string(process.name()));
    const std::vector<Slice> slices = slices_of(process);
    if (std::ssize(slices) <= kMostEvents) {
      for (const Slice& one : slices) slice(track, label(one.pause), one.start, one.end);
      return;
    }
    // Each span keeps how long each state lasted, but not their order.
    std::map<std::pair<Lost, const std::string*>, size_t> places;
    std::vector<Slice> totals;
    Cycle start = 0;
    for (const Slice& one : slices) {
      const auto state =
          one.pause ? std::pair(one.pause->kind, one.pause->cause) : decltype(places)::key_type();
      const auto [place, is_new] = places.emplace(state, totals.size());
      if (is_new) totals.push_back({one.pause, 0, 0});
      totals[place->second].end += one.end - one.start;
      if (one.end - start < span_ && &one != &slices.back()) continue;
      for (const Slice& total : totals) {
        slice(track, label(total.pause), start, start + total.end);
        start += total.end;
      }
      places.clear();
      totals.clear();
    }
  }

  // Adds the time from `start` to `end` to the spans that it covers.
  void spread(std::vector<double>& totals, double start, double end, double weight) const {
    const auto span = static_cast<double>(span_);
    end = std::min(end, static_cast<double>(end_));
    for (auto i = static_cast<size_t>(start / span); start < end; ++i) {
      const double until = std::min(end, static_cast<double>(i + 1) * span);
      totals[i] += weight * (until - start) / span;
      start = until;
    }
  }

  std::vector<double> fill_of(const Fifo& fifo) const {
    std::vector<double> fill(spans());
    for (const Fifo::Stay& stay : *fifo.stays) spread(fill, stay.written, stay.freed, 1);
    for (uint64_t token = fifo.freed; token != fifo.written; ++token) {
      spread(fill, fifo.written_at[token & fifo.mask], end_, 1);
    }
    return fill;
  }

  std::vector<double> use_of(const Port& port) const {
    std::vector<double> use(spans());
    const Port::Timing& timing = port.timing();
    for (const Port::Burst& burst : port.history()) {
      const double cycles =
          timing.burst_cycles + static_cast<double>(burst.words) * timing.word_cycles;
      spread(use, burst.start, burst.start + cycles, 100);
    }
    return use;
  }

  void counter(Group group, const std::string& name, const char* unit, std::vector<double> values) {
    const std::string quoted = json_string(name);
    values.push_back(0);
    std::string last;
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string value = fmt::format("{:.2f}", values[i]);
      if (std::exchange(last, value) == value) continue;
      out_ << fmt::format(
          ",\n"
          R"({{"ph":"C","pid":{},"name":{},"ts":{:.3f},"args":{{"{}":{}}}}})",
          int{group}, quoted, micros(std::min<Cycle>(i * span_, end_)), unit, value);
    }
  }

  const Graph& graph_;
  std::ostream& out_;
  Cycle end_ = 0;
  Cycle span_ = 1;
};

}  // namespace

void write_trace(const Graph& graph, const std::string& path) {
  std::ostringstream text;
  TraceWriter(graph, text).write();
  OutputFile file(path);
  file.write(std::as_bytes(std::span(text.view())));
  file.commit();
}

}  // namespace narrowcast::flow::engine
