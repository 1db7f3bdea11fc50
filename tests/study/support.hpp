#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "saltus/base/error.hpp"
#include "study/case.hpp"

namespace saltus::study {

/// Passes if `work` throws an InputError whose text holds every one of `parts`.
template <class Work>
testing::AssertionResult refuses(const Work& work, const std::vector<std::string>& parts) {
  try {
    work();
  } catch (const InputError& error) {
    for (const std::string& part : parts) {
      if (std::string(error.what()).find(part) != std::string::npos) continue;
      return testing::AssertionFailure() << "\"" << part << "\" is not in: " << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it was accepted";
}

inline bool mentions(const std::vector<std::string>& texts, const std::string& part) {
  for (const std::string& text : texts) {
    if (text.find(part) != std::string::npos) return true;
  }
  return false;
}

/// A scratch folder that holds a model of exponential decay, and a few numbers.
class CaseTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "saltus-study-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
    model(
        "parameter Real k(min = 0, max = 10) = 0.5; parameter Real x0 = 2;"
        "parameter Integer n = 1; parameter Boolean on = true; Real x(start = x0); Real y;",
        "der(x) = if on then -k * x else 0; y = n * x;");
    write("d.csv", "t,x,y\n0,2,2\n1,1,\n2,0.5,0.7\n");
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name, std::ios::binary) << text;
  }
  void model(const std::string& declarations, const std::string& equations) const {
    write("m.mo", "model M\n" + declarations + "\nequation\n" + equations + "\nend M;\n");
  }
  /// `tables` starts on line 2 of the case.
  Case load(const std::string& tables, const std::vector<std::string>& overrides = {}) const {
    write("case.toml", "model = { file = 'm.mo' }\n" + tables);
    return load_case(folder_ / "case.toml", overrides);
  }

  std::filesystem::path folder_;
};

}  // namespace saltus::study
