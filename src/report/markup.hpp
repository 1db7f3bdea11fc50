// The parts of which pages are made. `text` is plain and gets escaped; `html` is not.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/findings.hpp"

namespace saltus::report {

constexpr std::size_t most_listed = 20;

using Facts = std::vector<std::pair<std::string, std::string>>;

// These are empty if their content is.
std::string note(const std::string& text);
std::string noted(const std::string& html, const std::string& text);
std::string section(std::string_view id, std::string_view title, const std::string& html);
std::string figure_row(const std::string& html);
std::string list(const std::vector<std::string>& texts);

std::string definitions(std::string_view css_class, const Facts& facts);
std::string verdict_section(const Verdict& verdict, const std::string& html);
std::string whole_page(const Heading& heading, const std::string& sections,
                       std::string_view script = {});

// Plain text.
std::string duration(double seconds);
std::string grouped(std::size_t count);
Facts command_facts(const std::string& command, const std::string& case_name,
                    const std::vector<std::string>& overrides,
                    const std::vector<Setting>& settings);
void add_program_facts(Facts& facts, const Seconds& seconds);

}  // namespace saltus::report
