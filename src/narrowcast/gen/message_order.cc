#include "narrowcast/gen/message_order.h"

#include <algorithm>

namespace narrowcast::gen {

// Tarjan's strongly connected components, with a stack of its own: a chain of messages can be as
// long as the file.
MessageOrder::MessageOrder(std::span<const Layout* const> messages) {
  struct Visit {
    size_t index = 0;  // from 1, once it is reached
    size_t lowest = 0;
    size_t next_field = 0;
  };
  std::map<const Layout*, Visit> visits;
  for (const Layout* message : messages) visits[message];

  size_t reached = 0;
  std::vector<const Layout*> path;
  std::vector<const Layout*> unplaced;
  const auto enter = [&](const Layout* message) {
    ++reached;
    visits[message] = {reached, reached};
    path.push_back(message);
    unplaced.push_back(message);
  };
  for (const Layout* root : messages) {
    if (visits[root].index == 0) enter(root);
    while (!path.empty()) {
      const Layout* message = path.back();
      Visit& visit = visits[message];
      if (visit.next_field < message->fields.size()) {
        const auto target = visits.find(element_of(message->fields[visit.next_field]).message);
        if (target != visits.end() && target->second.index == 0) {
          enter(target->first);  // and look at this field again afterwards
          continue;
        }
        if (target != visits.end() && !component_.contains(target->first)) {
          visit.lowest = std::min(visit.lowest, target->second.lowest);
        }
        ++visit.next_field;
        continue;
      }
      path.pop_back();
      while (visit.lowest == visit.index && !component_.contains(message)) {
        component_[unplaced.back()] = visit.index;
        order_.push_back(unplaced.back());
        unplaced.pop_back();
      }
    }
  }
}

bool MessageOrder::is_recursive(const Layout& holder, const Field& field) const {
  const auto target = component_.find(element_of(field).message);
  return target != component_.end() && target->second == component_.at(&holder);
}

}  // namespace narrowcast::gen
