// What the tests over all back ends share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "support/backend.h"
#include "support/samples.h"

namespace narrowcast::test {

// Equal bytes, or where they first differ.
inline testing::AssertionResult same_bytes(Bytes found, Bytes expected) {
  if (found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " bytes, not " << expected.size();
  }
  if (found.empty() || std::memcmp(found.data(), expected.data(), found.size()) == 0) {
    return testing::AssertionSuccess();
  }
  const size_t at =
      std::mismatch(found.begin(), found.end(), expected.begin()).first - found.begin();
  const size_t shown = std::min<size_t>(12, found.size() - at);
  return testing::AssertionFailure() << "from byte " << at << ": " << hex(found.subspan(at, shown))
                                     << ", not " << hex(expected.subspan(at, shown));
}

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  return std::as_bytes(std::span(values));
}

// Runs check(backend) on each, and stops at the first fatal failure.
template <class Check>
void on_each_backend(const Check& check) {
  for (const auto& backend : backends()) {
    if (testing::Test::HasFatalFailure()) return;
    SCOPED_TRACE(backend->name());
    check(*backend);
  }
}

}  // namespace narrowcast::test
