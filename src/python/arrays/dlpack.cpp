// DLPack's capsules. What they mean is decided in kernway._dlpack.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include <nanobind/ndarray.h>

#include "providers/host_memory.hpp"
#include "python/arrays/bindings.hpp"
#include "python/arrays/cards.hpp"
#include "python/arrays/waiting.hpp"
#include "python/core/errors.hpp"

namespace kw::python {
namespace {

using nb::dlpack::dltensor;

struct LegacyTensor {
  static constexpr const char* fresh = "dltensor";
  static constexpr const char* used = "used_dltensor";

  dltensor tensor;
  void* owner = nullptr;
  void (*deleter)(LegacyTensor*) = nullptr;
};

struct VersionedTensor {
  static constexpr const char* fresh = "dltensor_versioned";
  static constexpr const char* used = "used_dltensor_versioned";
  static constexpr std::uint64_t is_copied = 2;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* owner = nullptr;
  void (*deleter)(VersionedTensor*) = nullptr;
  std::uint64_t flags = is_copied;
  dltensor tensor;
};

template <class Managed>
void delete_tensor(void* pointer) noexcept {
  auto* managed = static_cast<Managed*>(pointer);
  if (managed->deleter != nullptr) managed->deleter(managed);
}

nb::object numbers_at(const std::int64_t* numbers, std::int32_t count) {
  if (numbers == nullptr && count != 0) return nb::none();
  nb::list all;
  for (std::int32_t index = 0; index < count; ++index) all.append(numbers[index]);
  return nb::tuple(all);
}

/// The fields of kernway._dlpack.Tensor.
template <class Managed>
nb::tuple consume(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::fresh));
  nb::object flags = nb::none();
  if constexpr (std::is_same_v<Managed, VersionedTensor>) {
    if (managed->major != 1) throw_value_error("only version 1 of DLPack is known");
    flags = nb::int_(managed->flags);
  }
  const nb::capsule owner(managed, delete_tensor<Managed>);
  PyCapsule_SetName(capsule.ptr(), Managed::used);
  const dltensor& tensor = managed->tensor;
  return nb::make_tuple(owner, reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
                        nb::make_tuple(tensor.device.device_type, tensor.device.device_id),
                        nb::make_tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
                        numbers_at(tensor.shape, tensor.ndim), numbers_at(tensor.strides, tensor.ndim),
                        flags);
}

nb::tuple import_tensor(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), VersionedTensor::fresh) != 0) return consume<VersionedTensor>(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), LegacyTensor::fresh) != 0) return consume<LegacyTensor>(capsule);
  throw_value_error("__dlpack__ returned no DLPack capsule, or one that has been used");
}

/// It holds nothing of Python's, since a consumer may let go of it on any thread, and after the interpreter.
struct Exported {
  std::shared_ptr<void> memory;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
};

template <class Managed>
nb::object capsule_of(Exported exported, dltensor tensor) {
  auto* owner = new Exported(std::move(exported));
  auto* managed = new Managed;
  managed->owner = owner;
  managed->deleter = [](Managed* self) {
    delete static_cast<Exported*>(self->owner);
    delete self;
  };
  tensor.data = owner->memory.get();
  tensor.ndim = static_cast<std::int32_t>(owner->shape.size());
  tensor.shape = owner->shape.data();
  tensor.strides = owner->strides.data();
  managed->tensor = tensor;
  return nb::steal(PyCapsule_New(managed, Managed::fresh, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Managed::fresh) != 0)
      delete_tensor<Managed>(PyCapsule_GetPointer(capsule, Managed::fresh));
  }));
}

std::shared_ptr<void> copy_to_host(const UntypedBuffer& buffer) {
  constexpr std::size_t dlpack_alignment = 256;
  const auto copy = std::make_shared<providers::HostMemory>(std::max<std::size_t>(buffer.size_bytes(), 1),
                                                            dlpack_alignment);
  run_or_stop([&] { buffer.read({copy->data(), buffer.size_bytes()}); });
  return {copy, copy->data()};
}

nb::object export_tensor(const UntypedBuffer& buffer, int card, std::uint8_t code, std::uint8_t bits,
                         const nb::tuple& shape, bool is_versioned) {
  Exported exported{.memory = card == no_card ? copy_to_host(buffer) : copy_to_card(buffer, card)};
  for (const nb::handle length : shape) exported.shape.push_back(nb::cast<std::int64_t>(length));
  exported.strides.assign(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    exported.strides[axis - 2] = exported.strides[axis - 1] * exported.shape[axis - 1];
  dltensor tensor;
  tensor.device.device_type = card == no_card ? nb::device::cpu::value : nb::device::cuda::value;
  tensor.device.device_id = std::max(card, 0);
  tensor.dtype = {code, bits, 1};
  return is_versioned ? capsule_of<VersionedTensor>(std::move(exported), tensor)
                      : capsule_of<LegacyTensor>(std::move(exported), tensor);
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("import_tensor", import_tensor, nb::arg().none());
  module.def("export_tensor", export_tensor);
}

}  // namespace kw::python
