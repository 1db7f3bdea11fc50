#include "base/python.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <map>

#include "plasma/config/read.hpp"
#include "plasma/config/section.hpp"
#include "support/refusal.hpp"

namespace saltus::plasma {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

class Python : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "saltus python $(x)-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
  }
  void TearDown() override {
    fs::remove_all(folder_);
    for (const auto& [name, value] : saved_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set(const std::string& name, const std::string& value) {
    const char* before = std::getenv(name.c_str());
    saved_.emplace(name, before != nullptr ? std::optional<std::string>(before) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }
  fs::path write(const fs::path& name, const std::string& text = "") const {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << text;
    return folder_ / name;
  }
  Node read(const std::string& code) const { return read_configuration(write("s.py", code)); }
  std::string error(const std::string& code) const {
    return refusal([&] { read(code); });
  }

  fs::path folder_;
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(Python, ValuesBecomePlainWhateverTheFilePrints) {
  write("helper.py", "RAMP = {0: 1e6, 80.0: 2}\n");
  const Node root = read(R"(
import array, enum, os, pathlib, types
from helper import RAMP
print('{"config": 1}')
os.write(1, b"more\n")
class Mode(enum.Enum):
    STEP = "step"
CONFIG = {"a": (RAMP, Mode.STEP), "b": types.MappingProxyType({(0.8, 1.0): None}),
          "c": array.array("d", [1, 2]), "d": pathlib.Path("x/é"), "e": True}
if __name__ == "__main__":
    raise SystemExit(1)
)");
  EXPECT_EQ(to_json(root), R"x({"a":[{"0":1000000.0,"80.0":2},"step"],"b":{"(0.8, 1.0)":null},)x"
                           R"("c":[1.0,2.0],"d":"x/é","e":true})");
}

TEST_F(Python, KeysKnowTheirLines) {
  const Node root = read(
      "shared = dict(\n  k=1)\nCONFIG = {\n  'a': {\n    'b': 1, **shared},\n"
      "  'c': {str(i): i for i in range(2)}}\nCONFIG['a']['late'] = 2\n");
  EXPECT_EQ(root.find("a")->find("b")->where.line, 5);
  EXPECT_EQ(root.find("a")->find("k")->where.line, 2);
  EXPECT_EQ(root.find("a")->find("late")->where.line, 7);
  EXPECT_EQ(root.find("c")->find("1")->where.line, 6);
}

TEST_F(Python, FailuresNameTheLineAndCause) {
  EXPECT_THAT(error("x = 1\nCONFIG = {'a': 1 / 0}\n"),
              AllOf(HasSubstr("s.py:2:"), HasSubstr("ZeroDivisionError")));
  EXPECT_THAT(error("\n\nCONFIG = {'a' 1}\n"), AllOf(HasSubstr("s.py:3:"), HasSubstr("Syntax")));
  EXPECT_THAT(error("import saltus_absent_module\n"), HasSubstr("SALTUS_PYTHON"));
  EXPECT_THAT(error("config = {}\n"), HasSubstr("a dict named CONFIG"));
  EXPECT_THAT(error("CONFIG = {\n'a': {'b': float('nan')}}"), HasSubstr("s.py:2: 'a.b' is nan"));
  EXPECT_THAT(error("CONFIG = {'a': lambda t: t}"), HasSubstr("'a' is a function"));
  EXPECT_THAT(error("import os\nos._exit(0)"), HasSubstr("without an answer"));
  set("SALTUS_PYTHON", folder_ / "absent");
  EXPECT_THAT(error("CONFIG = {}"), AllOf(HasSubstr("s.py: cannot start"), HasSubstr("absent")));
}

TEST_F(Python, PackagesAreFoundWithoutAPython) {
  set("SALTUS_PYTHON", folder_ / "own/bin/absent");
  set("VIRTUAL_ENV", folder_ / "active");
  set("SALTUS_TORAX", folder_ / "site/torax");
  set("PYTHONPATH", ":" + (folder_ / "listed").string());
  const fs::path own = write("own/lib/python3.9/site-packages/one/f");
  write("active/lib/python3.12/site-packages/one/f");
  const fs::path active = write("active/lib/python3.12/site-packages/two/f");
  const fs::path torax = write("site/torax/data/f"), sibling = write("site/three/f");
  const fs::path listed = write("listed/four/f");
  EXPECT_EQ(find_installed("one/f"), own);
  EXPECT_EQ(find_installed("two/f"), active);
  EXPECT_EQ(find_installed("torax/data/f"), torax);
  EXPECT_EQ(find_installed("three/f"), fs::canonical(sibling));
  EXPECT_EQ(find_installed("four/f"), listed);

  const Section root(parse_json("{}", "s.json"), folder_);
  EXPECT_EQ(root.find_file("file", "f", "torax/data"), torax);
  const fs::path beside = write("f");
  EXPECT_EQ(root.find_file("file", "f", "torax/data"), beside);
  EXPECT_THAT(refusal([&] { root.find_file("file", "g", "torax/data"); }),
              HasSubstr("no installed Python package has 'torax/data/g'"));

  write("work/g");
  const fs::path before = fs::current_path();
  fs::current_path(folder_ / "work");
  EXPECT_NO_THROW(EXPECT_EQ(root.find_file("file", "g", "torax/data"), "g"));
  fs::current_path(before);
}

TEST_F(Python, IsAskedLastAndImportsNothing) {
  write("site/sitecustomize.py",
        "import os, sys\nsys.path.append(os.path.join(os.path.dirname(__file__), 'deep'))\n");
  write("site/deep/saltus_sample/__init__.py", "raise SystemExit(1)\n");
  const fs::path file = write("site/deep/saltus_sample/data/f");
  set("PYTHONPATH", folder_ / "site");
  EXPECT_EQ(find_installed("saltus_sample/data/f"), file);
}

}  // namespace
}  // namespace saltus::plasma
