// The checks of a description that need no mesh.
#include <algorithm>

#include "solid/body/builder.hpp"

namespace saltus::solid::parts {
namespace {

void require_finite(std::span<const double> numbers, const Subject& subject, const char* what) {
  for (const double number : numbers) {
    if (std::isfinite(number)) continue;
    subject.fail(fmt::format("has {} in its {}; give a finite number", number, what));
  }
}

void check_selection(const Selection& on, const Subject& subject) {
  if (const Point* place = std::get_if<Point>(&on)) require_finite(*place, subject, "place");
  const Box* box = std::get_if<Box>(&on);
  for (std::size_t axis = 0; box != nullptr && axis < 3; ++axis) {
    if (std::isnan(box->low[axis]) || std::isnan(box->high[axis])) {
      subject.fail("has nan in its box; give a number");
    }
  }
}

void check_curve(const std::vector<std::array<double, 2>>& curve, const Subject& subject) {
  for (std::size_t k = 0; k < curve.size(); ++k) {
    require_finite(curve[k], subject, "curve");
    if (k > 0 && curve[k][0] < curve[k - 1][0]) {
      subject.fail(fmt::format("has the time {} after {} in its curve; put the times in order",
                               curve[k][0], curve[k - 1][0]));
    }
    if (k > 1 && curve[k][0] == curve[k - 2][0]) {
      subject.fail(
          fmt::format("has the time {} three times in its curve; two make a jump", curve[k][0]));
    }
  }
}

void check_schedule(const Schedule& schedule, const Description& description,
                    const Subject& subject) {
  check_curve(schedule.curve, subject);
  if (schedule.is_input && !schedule.curve.empty()) {
    subject.fail("has both a curve and an input; keep one");
  }
  if (description.scheme == Scheme::equilibrium && (schedule.is_input || !schedule.curve.empty())) {
    subject.fail(
        "changes over time, but the model is static; give it a time step and a scheme, such as "
        "the quasi-static one");
  }
  if (schedule.when == Schedule::When::always) return;
  if (!is_dynamic(description)) {
    subject.fail(
        "depends on the release, which only a dynamic model has; let it act always, or choose a "
        "dynamic scheme");
  }
  if (schedule.when == Schedule::When::before_release && !description.starts_in_equilibrium) {
    subject.fail(
        "acts only before the release, so never, as the body starts undeformed; let the model "
        "start in equilibrium");
  }
}

void check_clamp(const Clamp& clamp, const Description& description, const Subject& subject) {
  check_selection(clamp.on, subject);
  require_finite(clamp.displacement, subject, "displacement");
  if (clamp.components == std::array{false, false, false}) {
    subject.fail("holds no component; choose some of x, y and z");
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (clamp.components[axis] || clamp.displacement[axis] == 0) continue;
    subject.fail(
        fmt::format("has a displacement along {0}, but does not hold {0}; hold it, or "
                    "make that 0",
                    axis_names[axis]));
  }
  const Schedule& schedule = clamp.schedule;
  if (schedule.when == Schedule::When::before_release) {
    subject.fail(
        "cannot let go at the release, as a clamp holds throughout; deflect the body with a force "
        "that acts before the release");
  }
  check_schedule(schedule, description, subject);
  if (!clamp.name.empty()) return;
  if (schedule.is_input) subject.fail("follows an input, which takes its name; give it a name");
  if (clamp.displacement == Point{} &&
      (schedule.when != Schedule::When::always || !schedule.curve.empty())) {
    subject.fail(
        "holds throughout, and has no displacement for its schedule to scale; give it one, or "
        "remove the schedule");
  }
}

void check_method(const Description& description) {
  const auto require = [&](bool holds, const char* name, double value, const char* range) {
    if (holds) return;
    throw InputError(description.where,
                     fmt::format("the {} is {}; it must be {}", name, value, range));
  };
  if (description.scheme != Scheme::equilibrium) {
    require(description.step > 0 && std::isfinite(description.step), "time step", description.step,
            "a positive number of seconds");
  }
  require(description.spectral_radius >= 0 && description.spectral_radius <= 1, "spectral_radius",
          description.spectral_radius, "from 0, which damps most, to 1, which damps nothing");
  require(description.tolerance > 0 && description.tolerance < 1, "tolerance",
          description.tolerance, "above 0 and below 1, such as 1e-9");
  require_finite(description.gravity, {"the model", description.where}, "gravity");
}

}  // namespace

void validate(const Description& description) {
  check_method(description);
  const auto for_each = [](const char* kind, const auto& list, const auto& check) {
    for (std::size_t i = 0; i < list.size(); ++i) check(list[i], Named(kind, list[i], i));
  };
  for_each("clamp", description.clamps, [&](const Clamp& clamp, const Subject& subject) {
    check_clamp(clamp, description, subject);
  });
  for_each("force", description.forces, [&](const Force& force, const Subject& subject) {
    check_selection(force.on, subject);
    require_finite(force.force, subject, "force");
    check_schedule(force.schedule, description, subject);
  });
  for_each("pressure", description.pressures, [&](const Pressure& load, const Subject& subject) {
    check_selection(load.on, subject);
    require_finite({&load.pressure, 1}, subject, "pressure");
    check_schedule(load.schedule, description, subject);
  });
  for_each("mass", description.masses, [](const PointMass& mass, const Subject& subject) {
    check_selection(mass.on, subject);
    require_finite({&mass.mass, 1}, subject, "mass");
    if (mass.mass < 0) subject.fail(fmt::format("is {} kg; it must not be negative", mass.mass));
  });
  for_each("interface", description.interfaces, [](const Interface& faces, const Subject& subject) {
    check_selection(faces.on, subject);
  });
  for_each("marker", description.markers, [](const Marker& marker, const Subject& subject) {
    require_finite(marker.place, subject, "place");
  });
  for_each("region", description.regions, [](const Region& region, const Subject& subject) {
    check_selection(region.on, subject);
    if (region.values.empty()) subject.fail("sets nothing; give it a value, such as E");
    for (const auto& entry : region.values) require_finite({&entry.second, 1}, subject, "values");
  });
}

}  // namespace saltus::solid::parts
