// The back end of every hardware device: messages in and out of a Card.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "narrowcast/link/backend.h"
#include "narrowcast/link/hardware/card.h"

namespace narrowcast::hardware {

// Throws Error unless the card holds a unit.
std::unique_ptr<link::Backend> make_backend(std::shared_ptr<Card> card);

// For a device whose card depends on the job. `card_for` is called by one job at a time.
using CardSource = std::function<std::shared_ptr<Card>(const link::Run&)>;
std::unique_ptr<link::Backend> make_backend(std::string description, CardSource card_for);

}  // namespace narrowcast::hardware
