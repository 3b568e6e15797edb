// What can be learnt from a mangled name, as typeid gives it, whichever compiler made it.
#pragma once

#include <string>
#include <string_view>

namespace kw::detail {

/// The name as it stands if it cannot be read.
std::string demangled(std::string_view name);

/// Compilers number closures differently, so equal names that hold one may mean different types.
bool may_name_closure(std::string_view name);

/// `Local` of `main::{lambda()#2}::operator()() const::Local`.
std::string own_name_of(std::string_view name);

/// Every list of template arguments in the name, without the numbers of closures: `<2><int>`.
std::string template_arguments_of(std::string_view name);

}  // namespace kw::detail
