#pragma once

namespace narrowcast {

// Rises whenever a header that an earlier Narrowcast generated would no longer work with this one.
inline constexpr int kGeneratedVersion = 1;

}  // namespace narrowcast
