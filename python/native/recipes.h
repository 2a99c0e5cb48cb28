// Each of these adds the functions that make a family's recipes.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "python/native/recipe.h"

namespace cudadsp::python {

namespace nb = nanobind;

void bindIir(nb::module_& module);
void bindFir(nb::module_& module);
void bindStft(nb::module_& module);

// Bytes, since a list of a million taps would cost more than the filtering.
template <class Number>
std::vector<Number> numbersIn(const nb::bytes& bytes) {
  std::vector<Number> numbers(bytes.size() / sizeof(Number));
  std::copy_n(bytes.c_str(), numbers.size() * sizeof(Number),
              reinterpret_cast<char*>(numbers.data()));
  return numbers;
}

// An argument for enumNamed, which refuses None in better words than nanobind.
inline auto anyName() { return nb::arg().none(); }

// Throws a ValueError unless `names`, the enum's own list, has that name.
template <class Enum, std::size_t Count>
Enum enumNamed(const std::array<const char*, Count>& names, std::string_view argument,
               nb::handle value) {
  const nb::str name(value);
  const auto found = std::ranges::find(names, std::string_view(name.c_str()));
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string message = concat(argument, "=", nb::repr(value).c_str(), ": must be one of");
  for (const char* choice : names) message += concat(" '", choice, "',");
  message.pop_back();
  throw nb::value_error(message.c_str());
}

}  // namespace cudadsp::python
