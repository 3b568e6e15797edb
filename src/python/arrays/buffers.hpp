// kw.Buffer is a Python class: an UntypedBuffer, which Python knows as _kernway.Bytes, with a dtype and a
// shape. All of this needs the GIL.
#pragma once

#include <optional>

#include <nanobind/nanobind.h>
#include <kernway/runtime/buffer.hpp>

namespace kw::python {

/// `dtype` is whatever numpy.dtype takes. Without a shape, the buffer has one dimension.
nanobind::object make_buffer(UntypedBuffer bytes, nanobind::handle dtype, nanobind::handle shape = {});

/// Nothing if it is no kw.Buffer.
std::optional<UntypedBuffer> bytes_of(nanobind::handle buffer);

}  // namespace kw::python
