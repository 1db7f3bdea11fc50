// The commands `bound`, `prove` and `fit --global`. docs/guarantees.md describes them.
//
// Each throws InputError for a case that it cannot enclose, and keeps what holds when it is
// cancelled.
#pragma once

#include "certify/paving.hpp"
#include "report/guarantee/guarantee.hpp"
#include "study/case.hpp"

namespace saltus::study {

report::Result fit_globally(const Case& study, const Control& control);

/// `command` is "bound" or "prove". Writes the results into `folder`.
report::Guarantee guarantee(const std::string& command, const std::filesystem::path& file,
                            const std::vector<std::string>& overrides,
                            const std::filesystem::path& folder, std::size_t threads,
                            const Supplied& supplied, const Control& control);

// What those share.
struct Inquiry {
  const Case& study;
  const Node& table;
  certify::Box box;
  certify::Limits limits;
  report::Guarantee& result;

  void add_boxes(const std::vector<certify::Box>& inside, const certify::Paving& paving) const;
};
void enclose_outputs(const Inquiry& inquiry);
void find_consistent(const Inquiry& inquiry);
void prove(const Inquiry& inquiry);
/// Puts the claims in the place of the case's constraints, whose sides become outputs.
void state_claims(const Node& table, Node& root);
void warn_of_domain(const std::string& function, std::vector<std::string>& warnings);

}  // namespace saltus::study
