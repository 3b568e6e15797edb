#include "python/arrays/loans.hpp"

#include <algorithm>

#include <nanobind/stl/string.h>

#include "python/arrays/bindings.hpp"
#include "python/arrays/buffers.hpp"
#include "python/arrays/contiguous_bytes.hpp"
#include "python/arrays/imported.hpp"
#include "python/arrays/submissions.hpp"
#include "python/arrays/waiting.hpp"
#include "python/core/errors.hpp"
#include "runtime/borrowing.hpp"

namespace kw::python {

/// One array of a call.
struct Loan {
  nb::object array;
  /// A kernway._staging.Source, unless the array is plain: a kw.Buffer, or a NumPy array that suits as it is.
  nb::object source;
  bool is_buffer = false;
  /// Of the array itself, and then of what is borrowed, which may be a copy.
  Footprint footprint;
  std::uintptr_t address = 0;
  std::size_t size = 0;
  std::size_t alignment = 1;
  /// NumPy resizes no array to which there is a weak reference.
  nb::object pin;
  UntypedBuffer bytes;
};

/// Arrays that overlap.
struct Stretch {
  UntypedBuffer whole;
  std::vector<UntypedBuffer> written;
};

namespace {

Imported ndarray_class("numpy", "ndarray");
Imported source_class("kernway._staging", "Source");
Imported check_buffer("kernway._staging", "check_buffer");
Imported stage_sources("kernway._staging", "stage");

nb::object attribute(nb::handle object, PyObject*& interned, const char* name) {
  if (interned == nullptr) interned = PyUnicode_InternFromString(name);
  return nb::getattr(object, nb::handle(interned));
}

bool has_dtype(nb::handle array, nb::handle dtype) {
  static PyObject* name = nullptr;
  const nb::object own = attribute(array, name, "dtype");
  return own.is(dtype) || own.equal(dtype);
}

nb::object pin_owner_of(nb::handle array) {
  static PyObject* name = nullptr;
  nb::object owner = nb::borrow(array);
  const auto is_array = [](nb::handle object) {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(ndarray_class.get().ptr())) != 0;
  };
  if (!is_array(owner)) return {};
  for (nb::object base = attribute(owner, name, "base"); is_array(base);
       base = attribute(owner, name, "base"))
    owner = base;
  return nb::weakref(owner, nb::handle());
}

/// A view of some fields of a record has the others in what looks like its padding.
bool may_hide_fields(nb::handle array, nb::handle dtype) {
  static PyObject* name = nullptr;
  const nb::object base = attribute(array, name, "base");
  return nb::isinstance(base, ndarray_class.get()) && !has_dtype(base, dtype);
}

bool take_plain_array(Loan& loan, nb::handle dtype, bool writes_records) {
  if (!loan.array.type().is(ndarray_class.get()) || !has_dtype(loan.array, dtype)) return false;
  if (writes_records && may_hide_fields(loan.array, dtype)) return false;
  ContiguousBytes memory;
  if (!memory.take(loan.array, loan.footprint.writes)) {
    PyErr_Clear();
    return false;
  }
  loan.address = reinterpret_cast<std::uintptr_t>(memory.bytes().data());
  loan.size = memory.bytes().size();
  if (loan.address % loan.alignment != 0) return false;
  loan.footprint.first = loan.address;
  loan.footprint.end = loan.address + loan.size;
  return true;
}

void take_source(Loan& loan, const Need& need) {
  const nb::object layout = need.layout != nullptr ? nb::cast(*need.layout, nb::rv_policy::copy) : nb::none();
  loan.source = source_class.get()(loan.array, text_object(need.what), layout, need.writes);
  loan.footprint.card = nb::cast<int>(loan.source.attr("card"));
  loan.footprint.first = nb::cast<std::uintptr_t>(loan.source.attr("first"));
  loan.footprint.end = nb::cast<std::uintptr_t>(loan.source.attr("end"));
  loan.footprint.is_in_place =
      loan.footprint.card == no_card && !nb::cast<bool>(loan.source.attr("needs_copy"));
  loan.alignment = nb::cast<std::size_t>(loan.source.attr("alignment"));
}

}  // namespace

struct Loans::State {
  std::vector<Loan> loans;
  std::vector<Stretch> stretches;
  bool is_open = false;

  void stage() {
    if (std::ranges::none_of(loans, &nb::object::is_valid, &Loan::source)) return;
    nb::list sources;
    nb::list written_in_place;
    for (const Loan& loan : loans) {
      if (loan.source.is_valid()) sources.append(loan.source);
      if (!loan.source.is_valid() && !loan.is_buffer && loan.footprint.writes)
        written_in_place.append(loan.array);
    }
    stage_sources.get()(sources, written_in_place);
    for (Loan& loan : loans) {
      if (!loan.source.is_valid()) continue;
      loan.address = nb::cast<std::uintptr_t>(loan.source.attr("address"));
      loan.size = nb::cast<std::size_t>(loan.source.attr("size"));
    }
  }

  void borrow_together(std::span<Loan* const> group, std::uintptr_t end) {
    const Loan& first = *group.front();
    std::size_t alignment = 1;
    for (const Loan* loan : group) alignment = std::max(alignment, loan->alignment);
    detail::Lender lender{.memory = first.address};
    if (first.footprint.card != no_card) lender.device = &card_state(first.footprint.card);
    Stretch& stretch =
        stretches.emplace_back(Stretch{detail::borrow(lender, end - first.address, alignment)});
    for (Loan* loan : group) {
      loan->bytes = stretch.whole.view(loan->address - first.address, loan->size);
      if (loan->footprint.writes) stretch.written.push_back(loan->bytes);
    }
  }

  void borrow() {
    std::vector<Loan*> order;
    order.reserve(loans.size());
    stretches.reserve(loans.size());
    for (Loan& loan : loans) {
      if (loan.size != 0) order.push_back(&loan);
    }
    std::ranges::sort(order, {},
                      [](const Loan* loan) { return std::pair(loan->footprint.card, loan->address); });
    for (auto first = order.begin(), last = first; first != order.end(); first = last) {
      std::uintptr_t end = (*first)->address + (*first)->size;
      for (++last; last != order.end() && (*last)->footprint.card == (*first)->footprint.card &&
                   (*last)->address < end;
           ++last) {
        end = std::max(end, (*last)->address + (*last)->size);
      }
      borrow_together({first, last}, end);
    }
  }

  /// A bridge's log must copy the borrowed inputs of what it still has to be able to make again.
  void spare_the_log() const {
    std::size_t borrowed = 0;
    for (const Stretch& stretch : stretches) borrowed += stretch.whole.size_bytes();
    for (const Loan& loan : loans) {
      if (!loan.is_buffer || !loan.footprint.writes || loan.bytes.size_bytes() >= borrowed) continue;
      try {
        detail::take_checkpoint(loan.bytes);
      } catch (const Error&) {  // NOLINT(*-empty-catch): the log stays, and the buffer's next use tells.
      }
    }
  }

  /// Outputs come first, so that the log lets go of the inputs.
  detail::Restitution give_back() const {
    detail::Restitution all;
    for (const bool wants_written : {true, false}) {
      for (const Stretch& stretch : stretches) {
        if (stretch.written.empty() == wants_written) continue;
        const detail::Restitution one = detail::give_back(stretch.whole, stretch.written);
        if (!all.error) all.error = one.error;
        all.is_haunted |= one.is_haunted;
      }
    }
    return all;
  }

  void write_back(bool is_haunted) const {
    for (const Loan& loan : loans) {
      if (is_haunted && loan.size != 0) (loan.source.is_valid() ? loan.source : loan.array).inc_ref();
      if (loan.source.is_valid() && loan.footprint.writes) loan.source.attr("write_back")();
    }
  }

  void close(bool has_waited) {
    if (!std::exchange(is_open, false) || stretches.empty()) return;
    for (Loan& loan : loans) {
      if (!loan.is_buffer) loan.bytes = {};
    }
    detail::Restitution outcome;
    try {
      if (has_waited && std::ranges::all_of(stretches, detail::has_stayed_on_host, &Stretch::whole)) {
        outcome = give_back();
      } else {
        run_or_stop([&] {
          spare_the_log();
          outcome = give_back();
        });
      }
    } catch (const nb::python_error&) {
      outcome.error = std::current_exception();
    }
    write_back(outcome.is_haunted);
    if (outcome.error) std::rethrow_exception(outcome.error);
  }
};

Loans::Loans() : state_(std::make_unique<State>()) {
  constexpr std::size_t usual_count = 4;
  state_->loans.reserve(usual_count);
}

Loans::~Loans() {
  if (!state_->is_open) return;
  const nb::error_scope pending_error;
  try {
    close();
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): another error is on its way.
  }
}

std::size_t Loans::add(nb::handle array, const Need& need, nb::handle dtype) {
  Loan loan{.array = nb::borrow(array), .footprint = {.writes = need.writes}};
  if (need.layout != nullptr) loan.alignment = need.layout->alignment;
  const bool writes_records =
      need.writes && need.layout != nullptr && need.layout->kind == ir::Layout::Kind::record;
  if (!dtype.is_valid() || !take_plain_array(loan, dtype, writes_records)) {
    if (std::optional<UntypedBuffer> bytes = bytes_of(array)) {
      if (need.layout != nullptr && (!dtype.is_valid() || !has_dtype(array, dtype)))
        check_buffer.get()(array, text_object(need.what), nb::cast(*need.layout, nb::rv_policy::copy));
      loan.is_buffer = true;
      loan.bytes = std::move(*bytes);
    } else {
      take_source(loan, need);
    }
  }
  state_->loans.push_back(std::move(loan));
  return state_->loans.size() - 1;
}

void Loans::pin() {
  for (Loan& loan : state_->loans)
    loan.pin = pin_owner_of(loan.source.is_valid() ? nb::getattr(loan.source, "array") : loan.array);
}

int Loans::card() const {
  for (const Loan& loan : state_->loans) {
    if (loan.footprint.card != no_card) return loan.footprint.card;
  }
  return no_card;
}

std::vector<Footprint> Loans::footprints() const {
  std::vector<Footprint> all;
  for (const Loan& loan : state_->loans) {
    if (loan.footprint.first != loan.footprint.end) all.push_back(loan.footprint);
  }
  return all;
}

void Loans::open(const detail::DeviceState* line) {
  if (has_submissions()) wait_for_conflicts(footprints(), line);
  state_->stage();
  state_->borrow();
  state_->is_open = true;
}

bool Loans::open_bare(const detail::DeviceState& line) {
  if (std::ranges::any_of(state_->loans, &nb::object::is_valid, &Loan::source)) return false;
  if (has_submissions()) wait_for_conflicts(footprints(), &line);
  return true;
}

const Footprint& Loans::footprint(std::size_t index) const { return state_->loans.at(index).footprint; }

bool Loans::has_only_host_buffers() const {
  return std::ranges::all_of(state_->loans, [](const Loan& loan) {
    return loan.is_buffer ? detail::has_stayed_on_host(loan.bytes) : loan.footprint.card == no_card;
  });
}

UntypedBuffer Loans::bytes(std::size_t index) const { return state_->loans.at(index).bytes; }

nb::object Loans::buffer(std::size_t index) const {
  const Loan& loan = state_->loans.at(index);
  if (loan.is_buffer) return loan.array;
  const nb::object& described = loan.source.is_valid() ? loan.source : loan.array;
  return make_buffer(loan.bytes, described.attr("dtype"), described.attr("shape"));
}

void Loans::close() { state_->close(false); }

void Loans::close_after_waiting() { state_->close(true); }

void bind_loans(nb::module_& module) {
  nb::class_<Loans>(module, "Loans")
      .def(nb::init<>())
      .def(
          "add",
          [](Loans& loans, nb::handle array, const std::string& what, const ir::Layout* layout, bool writes) {
            return loans.add(array, {what, layout, writes});
          },
          nb::arg("array").none(), nb::arg("what"), nb::arg("layout").none(), nb::arg("writes"))
      .def("open", [](Loans& loans) { loans.open(); })
      .def("buffer", &Loans::buffer)
      .def("close", &Loans::close);
}

}  // namespace kw::python
