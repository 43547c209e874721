// What the codec knows of a message's C++ type.
//
// There is one codec. It visits each field as a Field and a slot, the member that holds the value,
// and the slot's type selects an overload. In generated code the Field is a constant, so that after
// inlining only the work for that field is left; for a Message the same code reads it at run time.
#pragma once

#include <bit>
#include <concepts>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>

#include "narrowcast/number/error.h"
#include "narrowcast/wire/layout.h"
#include "narrowcast/wire/members.h"

#ifdef __OPTIMIZE__
#define NARROWCAST_INLINE [[gnu::always_inline]] inline
#else
#define NARROWCAST_INLINE inline
#endif

namespace narrowcast {

static_assert(std::endian::native == std::endian::little);

class Message;

// Generated code specialises these four for each message M.
template <class M>
struct View;  // the fields where they lie in encoded bytes
template <class M>
struct Writer;  // the fields where they lie in the caller's memory
template <class M>
struct Fields;  // a constant Field for each
template <class M>
struct Traits {};  // `layout`, and for_each(layout, visit, messages...) over the Fields and slots

template <class E>
struct EnumTraits;  // and this for each enum: its `layout`

template <class M>
struct Traits<View<M>> : Traits<M> {};
template <class M>
struct Traits<Writer<M>> : Traits<M> {};

template <class Key, class Value>
struct Traits<MapEntry<Key, Value>> {
  template <class Visit, class... Entries>
  NARROWCAST_INLINE static void for_each(const Layout& layout, Visit&& visit, Entries&... entries) {
    visit(layout.fields[0], entries.key...);
    visit(layout.fields[1], entries.value...);
  }
};

template <class M>
concept Generated = requires { Traits<M>::layout; };

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool kIsInstance = false;
template <class... Arguments, template <class...> class Template>
inline constexpr bool kIsInstance<Template<Arguments...>, Template> = true;

// A message's members may have any names, so it is ruled out before a slot is known by its own.
template <class T>
concept MessageSlot = Generated<T> || kIsInstance<T, MapEntry> || std::same_as<T, Message>;

template <class T>
concept NarrowSlot = !MessageSlot<T> && requires { T::from_code(0); };

template <class T>
concept NumberSlot = std::is_arithmetic_v<T> || std::is_enum_v<T> || NarrowSlot<T>;

template <class T>
concept TextSlot = std::same_as<T, std::string> || std::same_as<T, std::string_view>;

template <class T>
concept OptionalSlot = !MessageSlot<T> && requires(T& slot) { slot.has_value(); };

// std::vector and std::span
template <class T>
concept ListSlot = !MessageSlot<T> && !TextSlot<T> && requires(T& slot) { slot.front(); };

template <class T>
concept MapSlot = kIsInstance<T, std::map>;

template <class T>
concept RepeatedSlot = ListSlot<T> || MapSlot<T>;

template <class M>
concept KeepsUnknown = requires(M& message) { message.unknown_fields; };

// Puts `field`, or one element of it, in front of the path of an error from within.
[[gnu::cold]] void name_element(Error& error, const Field& field, std::optional<uint64_t> index);

// Calls `work`, and gives any Error from it the index.
template <class Work>
NARROWCAST_INLINE void at_index(uint64_t index, const Work& work) {
  try {
    work();
  } catch (Error& error) {
    error.at_index(index);
    throw;
  }
}

[[noreturn]] void throw_missing(const Field& field);
[[noreturn]] void throw_too_large(uint64_t size);
[[noreturn]] void throw_too_deep();
[[noreturn]] void throw_too_deep_at(uint64_t offset);

}  // namespace detail
}  // namespace narrowcast
