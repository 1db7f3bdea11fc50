#include "report/markup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "report/format.hpp"
#include "report_assets.hpp"

namespace saltus::report {

std::string note(const std::string& text) {
  return text.empty() ? "" : "<p class='note'>" + escape_html(text) + "</p>\n";
}

std::string noted(const std::string& html, const std::string& text) {
  return html.empty() ? "" : html + note(text);
}

std::string section(std::string_view id, std::string_view title, const std::string& html) {
  if (html.empty()) return {};
  return fmt::format("<section id='{}'><h2>{}</h2>\n{}</section>\n", id, title, html);
}

std::string figure_row(const std::string& html) {
  return html.empty() ? "" : "<div class='figures'>\n" + html + "</div>\n";
}

std::string list(const std::vector<std::string>& texts) {
  if (texts.empty()) return {};
  std::string html = "<ul>";
  for (std::size_t i = 0; i < std::min(texts.size(), most_listed); ++i) {
    html += "<li>" + escape_html(texts[i]) + "</li>\n";
  }
  if (texts.size() > most_listed) {
    html += fmt::format("<li>{} more in result.json.</li>", texts.size() - most_listed);
  }
  return html + "</ul>\n";
}

std::string definitions(std::string_view css_class, const Facts& facts) {
  std::string html;
  for (const auto& [term, text] : facts) {
    if (text.empty()) continue;
    html +=
        fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", escape_html(term), escape_html(text));
  }
  return fmt::format("<dl class='{}'>\n{}</dl>\n", css_class, html);
}

std::string duration(double seconds) {
  return seconds < 0.9995 ? number(1000 * seconds, 3) + " ms" : fmt::format("{:.1f} s", seconds);
}

std::string grouped(std::size_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string verdict_section(const Verdict& verdict, const std::string& html) {
  constexpr std::array tones{"good", "caution", "bad"};
  return fmt::format("<section id='verdict' class='{}'><h2>{}</h2>\n{}</section>\n",
                     tones.at(static_cast<std::size_t>(verdict.tone)), verdict.headline, html);
}

Facts command_facts(const std::string& command, const std::string& case_name,
                    const std::vector<std::string>& overrides,
                    const std::vector<Setting>& settings) {
  std::vector<std::string> texts;
  texts.reserve(settings.size());
  for (const auto& [key, value] : settings) {
    texts.push_back(key + "=" +
                    std::visit([](const auto& each) { return fmt::to_string(each); }, value));
  }
  return {{"Command", command},
          {"Case", case_name},
          {"Overrides", fmt::format("{}", fmt::join(overrides, "; "))},
          {"Settings", fmt::format("{}", fmt::join(texts, "; "))}};
}

void add_program_facts(Facts& facts, const Seconds& seconds) {
  facts.emplace_back("Wall time",
                     fmt::format("load {}, compile {}, solve {}", duration(seconds.load),
                                 duration(seconds.compile), duration(seconds.solve)));
  facts.emplace_back("Program", "Saltus " SALTUS_REPORT_VERSION);
}

std::string whole_page(const Heading& heading, const std::string& sections,
                       std::string_view script) {
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang='en'><head><meta charset='utf-8'/>
<meta name='viewport' content='width=device-width, initial-scale=1'/>
<meta http-equiv='Content-Security-Policy'
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:{policy}"/>
<link rel='icon' href='data:,'/>
<title>{name} · saltus {command}</title>
<style>
{css}</style></head>
<body><main>
<header><p class='command'>saltus {command} {case_name}</p><h1>{name}</h1>{description}</header>
{sections}</main>{script}</body></html>
)",
      fmt::arg("name", escape_html(heading.title.empty() ? heading.case_name : heading.title)),
      fmt::arg("command", escape_html(heading.command)),
      fmt::arg("case_name", escape_html(heading.case_name)),
      fmt::arg("description", note(heading.description)), fmt::arg("css", report_css),
      fmt::arg("policy", script.empty() ? "" : "; script-src 'unsafe-inline'"),
      fmt::arg("script",
               script.empty() ? "" : fmt::format("<script>//<![CDATA[\n{}//]]></script>", script)),
      fmt::arg("sections", sections));
}

}  // namespace saltus::report
