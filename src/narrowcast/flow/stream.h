// Named, bounded, typed streams, and their two ends.
#pragma once

#include <span>
#include <string>
#include <utility>

#include "narrowcast/flow/engine/process.h"

namespace narrowcast::flow {

using AnyStream = engine::Fifo;

// Made by Design::stream. One stage writes it and one reads it.
template <class T>
class Stream : public AnyStream {
 public:
  Stream(std::string name, const StreamOptions& options)
      : AnyStream(std::move(name), options, sizeof(T)) {}

 private:
  template <class>
  friend class In;
  template <class>
  friend class Out;

  engine::Ring<T> tokens_;
};

// The reading end, with hls::stream's methods.
template <class T>
class In {
 public:
  In(Stream<T>& stream) : stream_(&stream) { engine::this_process().become_reader(stream); }

  T read() const {
    engine::this_process().read(*stream_);
    return std::move(stream_->tokens_.pop());
  }
  void read(T& token) const { token = read(); }
  void operator>>(T& token) const { token = read(); }

  bool empty() const { return !engine::this_process().can_read(*stream_); }
  bool read_nb(T& token) const {
    if (empty()) return false;
    token = read();
    return true;
  }

  // A copy of the next token, which stays in the stream; waits for one. Not in hls::stream.
  T peek() const {
    AnyStream* const wanted = stream_;
    engine::this_process().await({.tokens = {&wanted, 1}}, kNever);
    return stream_->tokens_.front();
  }

  AnyStream* stream() const { return stream_; }

 private:
  Stream<T>* stream_;
};

// The writing end.
template <class T>
class Out {
 public:
  Out(Stream<T>& stream) : stream_(&stream) { engine::this_process().become_writer(stream); }

  void write(const T& token) const { put(token); }
  void write(T&& token) const { put(std::move(token)); }
  void operator<<(const T& token) const { put(token); }

  bool full() const { return !engine::this_process().can_write(*stream_); }
  bool write_nb(const T& token) const {
    if (full()) return false;
    put(token);
    return true;
  }

  AnyStream* stream() const { return stream_; }

 private:
  template <class Token>
  void put(Token&& token) const {
    engine::Process& process = engine::this_process();
    stream_->tokens_.push() = std::forward<Token>(token);
    process.write(*stream_);
  }

  Stream<T>* stream_;
};

// Skips the cycles until one of `inputs` has a token or one of `outputs` has room, or until
// `deadline`. A loop that polls does the same without it, but cycle by cycle.
inline void await(std::span<AnyStream* const> inputs, std::span<AnyStream* const> outputs = {},
                  Cycle deadline = kNever) {
  engine::this_process().await({inputs, outputs}, deadline);
}

// Within one iteration, each use of a stream comes a cycle after the last. This await() is for a
// stage that makes thousands there: the cycles that it waits count towards those of `used`.
inline void await_between_uses(std::span<AnyStream* const> used, std::span<AnyStream* const> inputs,
                               std::span<AnyStream* const> outputs) {
  engine::this_process().await_between_uses(used, {inputs, outputs});
}

template <class... T>
void await_any(In<T>... inputs) {
  AnyStream* const streams[] = {inputs.stream()...};
  await(streams);
}

template <class T>
void await_room(Out<T> output) {
  AnyStream* const streams[] = {output.stream()};
  await({}, streams);
}

}  // namespace narrowcast::flow
