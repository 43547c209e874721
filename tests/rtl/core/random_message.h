// Seeded messages of any type that hardware takes.
#pragma once

#include "narrowcast/wire/message.h"
#include "support/samples.h"

namespace narrowcast::test {

// Arrays and strings have up to about `longest` values.
Message random_message(const Layout& layout, Random& random, int64_t longest);

}  // namespace narrowcast::test
