#include "providers/isolation/wire.hpp"

#include <new>

namespace kw::providers::isolation {
namespace {

enum class ErrorType : std::uint8_t {
  plain,
  compile,
  unsupported,
  device,
  out_of_memory,
  timeout,
  cancelled,
  last = cancelled,
};

ErrorType type_of(const std::exception& error) {
  if (dynamic_cast<const CompileError*>(&error) != nullptr) return ErrorType::compile;
  if (dynamic_cast<const UnsupportedError*>(&error) != nullptr) return ErrorType::unsupported;
  if (dynamic_cast<const OutOfMemoryError*>(&error) != nullptr) return ErrorType::out_of_memory;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return ErrorType::out_of_memory;
  if (dynamic_cast<const TimeoutError*>(&error) != nullptr) return ErrorType::timeout;
  if (dynamic_cast<const CancelledError*>(&error) != nullptr) return ErrorType::cancelled;
  return dynamic_cast<const DeviceError*>(&error) != nullptr ? ErrorType::device : ErrorType::plain;
}

}  // namespace

void Writer::put(const std::exception_ptr& error) {
  put(error != nullptr);
  if (!error) return;
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    const auto* of_device = dynamic_cast<const DeviceError*>(&cause);
    add(type_of(cause), std::string_view(cause.what()),
        of_device != nullptr ? of_device->failure_class() : FailureClass{},
        of_device != nullptr ? of_device->effect() : FailureEffect{});
  } catch (...) {
    add(ErrorType::plain, std::string_view("the provider threw an exception that gives no reason"),
        FailureClass{}, FailureEffect{});
  }
}

std::string_view Reader::take_bytes(std::size_t size) {
  if (size > bytes_.size()) throw Garbled();
  const std::string_view taken = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return taken;
}

std::exception_ptr Reader::take_error() {
  if (!take<bool>()) return nullptr;
  const auto [type, message, failure_class, effect] =
      take<std::tuple<ErrorType, std::string, FailureClass, FailureEffect>>();
  switch (type) {
    case ErrorType::plain:
      break;
    case ErrorType::compile:
      return std::make_exception_ptr(CompileError(message));
    case ErrorType::unsupported:
      return std::make_exception_ptr(UnsupportedError(message));
    case ErrorType::device:
      return std::make_exception_ptr(DeviceError(message, failure_class, effect));
    case ErrorType::out_of_memory:
      return std::make_exception_ptr(OutOfMemoryError(message));
    case ErrorType::timeout:
      return std::make_exception_ptr(TimeoutError(message, failure_class, effect));
    case ErrorType::cancelled:
      return std::make_exception_ptr(CancelledError(message, effect));
  }
  return std::make_exception_ptr(Error(message));
}

}  // namespace kw::providers::isolation
