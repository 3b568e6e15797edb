#pragma once

#include <memory>
#include <string>

namespace kw {

/// A library opened at run time, whose symbols stay out of the global scope. Its code stays mapped after the
/// handle is gone, since vendors' libraries leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// A name without a slash is looked up as the dynamic loader does, and an empty one stands for the global
  /// scope. Throws kw::Error with the loader's reason, which names the file.
  explicit SharedLibrary(const std::string& name);

  /// Null if there is no such symbol. `Pointer` points to a function or to data.
  template <class Pointer>
  [[nodiscard]] Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(address_of(symbol));
  }

  /// Throws kw::Error if there is no such symbol.
  template <class Pointer>
  [[nodiscard]] Pointer require(const char* symbol) const {
    const auto pointer = find<Pointer>(symbol);
    if (pointer == nullptr) fail_for_lack_of(symbol);
    return pointer;
  }

  /// The file that the loader chose.
  [[nodiscard]] std::string path() const;

 private:
  struct Close {
    void operator()(void* handle) const;
  };

  [[nodiscard]] void* address_of(const char* symbol) const;
  [[noreturn]] void fail_for_lack_of(const char* symbol) const;

  std::unique_ptr<void, Close> handle_;
};

}  // namespace kw
