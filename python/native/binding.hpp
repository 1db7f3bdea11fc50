// What the parts of the module saltus._native share. The package around it is the public interface.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>

#include "study/case.hpp"

namespace saltus::python {

namespace nb = nanobind;

template <class T>
using Given = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
template <class T>
using Made = nb::ndarray<nb::numpy, T>;

template <class T>
std::span<const T> span_of(const Given<T>& array) {
  return {array.data(), array.size()};
}

/// The array takes the numbers over.
template <class T>
Made<T> to_array(std::vector<T> numbers) {
  auto kept = std::make_unique<std::vector<T>>(std::move(numbers));
  const nb::capsule owner(kept.get(),
                          [](void* each) noexcept { delete static_cast<std::vector<T>*>(each); });
  std::vector<T>& owned = *kept.release();
  return Made<T>(owned.data(), {owned.size()}, owner);
}

/// A Python object that may be copied and dropped without the GIL.
using Shared = std::shared_ptr<nb::object>;
inline Shared share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* each) {
            const nb::gil_scoped_acquire gil;
            delete each;
          }};
}

/// Text from users' files need not be valid UTF-8.
nb::str to_text(std::string_view text);
/// A class of saltus._errors.
nb::object error_class(const char* name);

/// Runs Python code for the engine, with the GIL. The package's errors become the engine's.
template <class Work>
auto call_python(const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    const auto text = [&] { return nb::cast<std::string>(nb::str(error.value())); };
    if (error.matches(error_class("InputError"))) throw InputError(text());
    if (error.matches(error_class("NumericalError"))) throw NumericalError(text());
    throw;
  }
}

void bind_results(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_step_models(nb::module_& module);
void bind_plasma_modules(nb::module_& module);
/// `make` is saltus._torax.make_driver.
void supply_torax(study::Supplied& supplied, nb::object make);

}  // namespace saltus::python
