// Reads a table of a configuration. Each key, its default and its range stand once, in the code
// that uses it. A key that nothing read is refused by name, so no option is ever ignored.
#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/node.hpp"
#include "plasma/config/quantities.hpp"
#include "saltus/march/model.hpp"

namespace saltus::plasma {

struct FluxModule;

/// In the configuration's units.
struct Range {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  bool excludes_min = false;
  double unit = 1;  ///< Multiplies the value on its way into the model.

  constexpr Range in(double factor) const { return {min, max, excludes_min, factor}; }
};
constexpr Range any_value{};
constexpr Range positive{.min = 0, .excludes_min = true};
constexpr Range non_negative{.min = 0};
constexpr Range unit_interval{.min = 0, .max = 1};

/// A cheap handle. Every method throws InputError, with the place, for a wrong type or range.
/// A key that holds null counts as absent. A missing `fallback` makes the key required.
class Section {
 public:
  /// The root. Relative paths are taken from `folder`.
  Section(Node root, std::filesystem::path folder);

  bool has(std::string_view key) const;
  /// The keys as written, for tables whose keys are data, such as ion symbols. Null ones too.
  std::vector<std::string> keys() const;
  /// An empty table if absent.
  Section table(std::string_view key) const;
  std::vector<Section> tables(std::string_view key) const;
  /// The value as written, or null if absent. It counts as read, with all below it.
  const Node* raw(std::string_view key) const;
  /// The value as written, or null if absent. It does not count as read.
  const Node* peek(std::string_view key) const;

  // Settings: they shape the model, and have no derivative.
  bool flag(std::string_view key, bool fallback) const;
  std::size_t count(std::string_view key, std::size_t fallback, std::size_t least) const;
  double setting(std::string_view key, std::optional<double> fallback, Range range = {}) const;
  std::string text(std::string_view key, std::optional<std::string> fallback) const;
  /// One of `known`, in its spelling there; case is ignored. A value in `lacking` is refused as
  /// an option of TORAX that Saltus lacks.
  std::string choice(std::string_view key, std::optional<std::string> fallback,
                     const std::vector<std::string>& known,
                     const std::vector<std::string>& lacking = {}) const;

  // Parameters: each number, written or default, joins `parameters()` under its dotted key.
  Number number(std::string_view key, std::optional<double> fallback, Range range = {}) const;
  /// With `steps`, the waveform holds its values between knots unless it says otherwise.
  Waveform waveform(std::string_view key, std::optional<double> fallback, Range range = {},
                    bool steps = false) const;
  std::optional<Waveform> optional_waveform(std::string_view key, Range range = {}) const;
  /// True or false over time. It adds no parameter.
  Waveform timed_flag(std::string_view key, bool fallback, bool steps = false) const;
  /// `fallback` is JSON, such as "1.0" or R"({"0": {"0": 15.0, "1": 1.0}})".
  Surface surface(std::string_view key, std::string_view fallback, Range range = {}) const;
  std::optional<Surface> optional_surface(std::string_view key, Range range = {}) const;
  /// A list of profiles over time; empty if absent.
  std::vector<Surface> surfaces(std::string_view key, Range range = {}) const;

  /// Accepts keys that cannot change the results here, such as logging.
  void skip(std::initializer_list<std::string_view> keys) const;
  /// Refuses an option of TORAX that Saltus lacks, unless it is absent or equals the JSON
  /// `harmless`. `what` names the physics, as in "plasma rotation".
  void lack(std::string_view key, std::string_view what, std::string_view harmless = "null") const;
  /// At the key's place, or the table's if it is absent. The message gets the dotted key in front.
  [[noreturn]] void fail(std::string_view key, const std::string& message) const;

  /// Tells the user something about every run, such as a convention that was found in a file.
  void note(const std::string& text) const;
  void warn(const std::string& text) const;
  /// A time at which an input has a kink or a jump. Waveforms and surfaces add their own.
  void add_break(double time) const;
  /// An existing file: `name` from the configuration's folder, or else below an installed Python
  /// package, as in `package_folder` = "torax/data/third_party/geo". The working folder comes last.
  std::filesystem::path find_file(std::string_view key, const std::filesystem::path& name,
                                  std::string_view package_folder = {}) const;

  /// Makes a module known to those who train a surrogate for it.
  void offer(std::shared_ptr<const FluxModule> module) const;

  /// What reading the whole configuration has found.
  struct Findings {
    std::vector<march::Parameter> parameters;
    std::vector<double> breaks;  ///< Increasing.
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
    std::vector<std::filesystem::path> files;
    std::shared_ptr<const FluxModule> flux_module;
  };
  /// Call last. Refuses the first key, at any depth, that nothing read.
  Findings finish() const;

 private:
  struct Shared;
  std::string name(std::string_view key) const;
  Section opened(const Node& node) const;
  Surface surface_from(const Node& node, const Range& range) const;

  std::shared_ptr<Shared> shared_;
  const Node* node_ = nullptr;  ///< Null for an absent table.
  std::string path_;
  Location where_;
};

}  // namespace saltus::plasma
