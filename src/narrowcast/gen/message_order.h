// The order in which C++ can define a file's messages, and which of them contain each other.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "narrowcast/wire/layout.h"

namespace narrowcast::gen {

class MessageOrder {
 public:
  explicit MessageOrder(std::span<const Layout* const> messages);

  // Each comes after all that it contains, unless those contain it too.
  const std::vector<const Layout*>& in_order() const { return order_; }

  // Whether a field of `holder` leads back to `holder`, so that its type may be incomplete there.
  bool is_recursive(const Layout& holder, const Field& field) const;

 private:
  std::vector<const Layout*> order_;
  std::map<const Layout*, size_t> component_;
};

// The field itself, or for a map the field of its values.
inline const Field& element_of(const Field& field) {
  return field.is_map() ? field.message->fields[1] : field;
}

}  // namespace narrowcast::gen
