#include "study/table/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "study/table/numeral.hpp"
#include "support.hpp"

namespace saltus::study {
namespace {

using Numbers = std::vector<double>;

Table read(const std::string& text, const TableRequest& request = {"t", {"h"}}) {
  return read_table(text, "d.csv", request);
}

TEST(Table, ReadsTheSameHoweverItIsSaved) {
  for (const char* text : {
           "t,h\n0,1.5\n1,-2\n2.5,300\n",
           "t;h\n0;1,5\n1;-2\n2,5;300",
           "t\th\n0\t1,5\n1\t-2\n2,5\t3E2\n",
           "| t | h |\n|---|---|\n| 0 | 1.5 |\n| 1 | -2 |\n| 2.5 | 300 |\n",
           "   t      h\n   0    1.5\n   1     -2\n 2.5    300\n",
           "t [s] h [m]\n0 1,5\n1 -2\n2,5 300\n",
           "my note  t  h\na  0  1.5\nsecond go  1  -2\nc  2.5  300\n",
           "# t h\n0 1.5\n1 -2\n2.5 300\n",
           "sep=;\nt;h\n0;1.5\n1;-2\n2.5;300\n",
           "Drop test, 3 May\n\"unclosed\n\nt,h\ns,m\n\n0,1.5\n,\n1,-2\n# rest\n2.5,300\n\n",
           "t and h\nt h\n0 1.5\n1 -2\n2.5 300\n",
           "# columns: a, t, h\nt,h\n# again, t, h\n0,1.5\n1,-2\n2.5,300\n",
           "t,h\nmin,1000 pelts\n0,1.5\n1,-2\n2.5,300\n",
           "t,h\n[s],1\n0,1.5\n1,-2\n2.5,300\n",
           "t,h,\n0,1.5,\n1,-2,,,\n2.5,300\n",
           " T\u00A0, H \n 0 , 1.5 \n1,\u22122\n+2.5,3.0D+02\n",
           "\"t\",\"h\n(m)\"\n\"0\",\"1,5\"\n\"1\",\"-2\"\n\"2,5\",\"300\"\n",
           "h,t\n300,2.5\n1.5,0\n-2,1\n",
           "#,note,t,note,h\n1,\"a,\"\"b\"\"\nc\",0,5\" pipe,1.5\n2,#REF!,1,,-2\n3,1;2,2.5,x,300\n",
       }) {
    SCOPED_TRACE(text);
    const Table table = read(text);
    EXPECT_EQ(table.time, (Numbers{0, 1, 2.5}));
    EXPECT_EQ(table.columns.at(0), (Numbers{1.5, -2, 300}));
    EXPECT_EQ(table.warnings, std::vector<std::string>{});
  }
}

TEST(Table, ReadsMotionCaptureExports) {
  const std::string trc =
      "PathFileType\t4\t(X/Y/Z)\ta.trc\nDataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\n"
      "50\t50\t3\t2\tmm\nFrame#\tTime\tbase\t\t\ttip\t\t\t\n\t\tX1\tY1\tZ1\tX2\tY2\tZ2\t\n\n"
      "1\t0\t1\t2\t3\t4\t5\t6.5\t\n2\t0.02\t1\t2\t3\t\t\t\t\n3\t0.04\t1\t2\t3\t7\t8\t9\t\n";
  const std::string nexus =
      "\nTrajectories\n50\n,,Beam:base,,,Beam:tip,,,Beam:tip,,,\n"
      "Frame,Sub Frame,X,Y,Z,X,Y,Z,X',Y',Z'\n,,mm,mm,mm,mm,mm,mm,mm/s,mm/s,mm/s\n"
      "1,0,1,2,3,4,5,6.5,0,0,0\n2,0,1,2,3,,,,,,\n3,0,1,2,3,7,8,9,0,0,0\n\n"
      "Devices\n1000\n,,Plate\nFrame,Sub Frame,Fx\n,,N\n1,0,5\n";
  const std::string motive =
      "Format Version,1.23,Capture Frame Rate,50\n"
      ",Type,Rigid Body Marker,Marker,Marker,Marker,Marker\n"
      ",Name,B:tip,B:base,B:tip,B:tip,B:tip\n,ID,1,2,3,3,3\n"
      ",,Position,Position,Position,Position,Position\nFrame,Time (Seconds),X,X,X,Y,Z\n"
      "0,0,99,1,4,5,6.5\n1,0.02,99,1,,,\n2,0.04,99,1,7,8,9\n";
  for (const std::string& text : {trc, nexus, motive}) {
    SCOPED_TRACE(text);
    const Table table = read(text, {.columns = {"tip.x", "tip.z", "base.x"}});
    EXPECT_EQ(table.time, (Numbers{0, 0.02, 0.04}));
    EXPECT_EQ(fmt::format("{}", table.columns), "[[4, nan, 7], [6.5, nan, 9], [1, 1, 1]]");
    EXPECT_EQ(table.lines, (std::vector{7, 8, 9}));
    EXPECT_EQ(table.warnings, std::vector<std::string>{});
  }
  const std::string pair = "Trajectories\n4\n;;A:tip;B:tip\nFrame;Sub Frame;X;X\n2;0;1;2,5\n";
  const Table second = read(pair, {.columns = {"B:tip.x"}, .decimal = ','});
  EXPECT_EQ(second.time, Numbers{0.25});
  EXPECT_EQ(second.columns[0], Numbers{2.5});
  EXPECT_THROW(read(pair, {.columns = {"tip.x"}}), InputError);
}

TEST(Table, NamesTheLineAndCauseOfWhatItRefuses) {
  const std::vector<std::vector<std::string>> cases{
      {"", "d.csv: ", "empty"},
      {"t,h\n", "d.csv:1:", "no row of numbers"},
      {"Trajectories\n\n,,a\nFrame,Sub Frame,X\n1,0,1\n", "d.csv:2:", "frame rate"},
      {"0,1\n1,2\n", "d.csv:1:", "no header"},
      {"title\nt,hh\n0,1\n", "d.csv:2:", "no column 'h'", "'hh'"},
      {"t;h\n0;1,234\n1;2\n", "d.csv:2:", "ambiguous", "decimal = \",\"", "1234", "1.234"},
      {"t;h\n0,5;1,5\n1;2.345\n", "d.csv:3:", "ambiguous"},
      {"t;h\n0;1,5\n1;2.5\n", "d.csv:3:", "mixes", "line 2"},
      {"t;h\n950;1\n1.230;2\n", "d.csv:3:", "ambiguous"},
      {"t,h,h\n0,1,2\n", "d.csv:1:", "columns 2 and 3"},
      {"t,h\n0,1\n1,2,5\n", "d.csv:3:", "3 cells", "decimal comma"},
      {"t,h,\n0,1,5\n", "d.csv:2:", "decimal comma"},
      {"t,h\n0,1\n1,low\n2,3\n", "d.csv:3:", "'low'", "column 'h'"},
      {"t,h\n0,1\n1,inf\n", "d.csv:3:", "finite"},
      {"t,h\n0,1\n1,1e999\n", "d.csv:3:", "finite"},
      {"h,t\n#DIV/0!,1\n", "d.csv:2:", "#DIV/0!"},
      {"t,h\nO,1\n1,2\n", "d.csv:2:", "'O'", "units"},
      {"t,h\nO.1,l.5\n1,2\n", "d.csv:2:", "'O.1'"},
      {"t,h\n0,1\n,2\n", "d.csv:3:", "no time"},
      {"t,h\nNA,2\n0,1\n", "d.csv:2:", "no time"},
      {"t,h\n0,1\nSecond run\n0,2\n", "d.csv:3:", "'Second run'"},
      {"t,h\n0,1\nTotal,1\n", "d.csv:3:", "'Total'"},
      {"t,h\n12:70,1\n", "d.csv:2:", "write a date"},
      {"t,h\n0,1\n1;2\n", "d.csv:3:"},
      {"a,t,h\nx,0,1\ny;1;2\n", "d.csv:3:", "separator"},
      {"t a h\n0 1 2\n1   3\n", "d.csv:3:", "NA"},
      {"t,h,n\n0,1,\"a\n1,2,b\n", "d.csv:2:", "quote"},
      {"t,h,n\n0,1,\"a\n1,2,b\"\n2,3,c\n", "d.csv:2:", "quote"},
  };
  for (const auto& each : cases) {
    EXPECT_TRUE(refuses([&] { read(each[0]); }, {each.begin() + 1, each.end()})) << each[0];
  }
}

TEST(Table, WarnsOfEachLineThatItLeavesOut) {
  const std::vector<std::vector<std::string>> cases{
      {"5,6\nt,h\n0,1\n", "d.csv:1: ", "above the header"},
      {"t,h\n0,1\nt,h\n1,2\n", "d.csv:3: ", "repeated"},
      {"t,h\n0,1\nSource: a logger\n", "d.csv:3: ", "below the data"},
      {"t,h\nclock,m2\n0,1\n", "d.csv:2: ", "units"},
      {"id,t,h\n#1,0,1\nb,1,2\n", "d.csv:2: ", "comment"},
      {"t,a,h\n0,1\n1,1\n2,1,1\n", "d.csv:2: ", "(2 such lines)"},
  };
  for (const auto& each : cases) {
    const Table table = read(each[0]);
    ASSERT_EQ(table.warnings.size(), 1U) << each[0];
    EXPECT_TRUE(mentions(table.warnings, each[1]) && mentions(table.warnings, each[2]))
        << table.warnings[0];
  }
}

TEST(Table, SettlesThousandsFromEvidenceOrTheKey) {
  EXPECT_EQ(read("t;h\n0,5;1,234\n").columns[0], Numbers{1.234});
  EXPECT_EQ(read("t,h\n0,1.234\n").columns[0], Numbers{1.234});
  EXPECT_EQ(read("t;h\n0;1.234\n1;2.345,5\n").columns[0], (Numbers{1234, 2345.5}));
  EXPECT_EQ(read("t;h\n0.5;1 234,5\n").columns[0], Numbers{1234.5});
  TableRequest request{"t", {"h"}};
  request.decimal = '.';
  EXPECT_EQ(read("t;h\n0;1,234\n", request).columns[0], Numbers{1234});
  EXPECT_TRUE(refuses([&] { read("t;h\n0;1,5\n", request); }, {"d.csv:2:", "decimal = \".\""}));
  request.decimal = ',';
  EXPECT_EQ(read("t;h\n0;1,234\n", request).columns[0], Numbers{1.234});
}

TEST(Table, KeepsMissingCellsAndRepeatedTimes) {
  TableRequest request{"t", {"h"}};
  request.missing = {"-999", "n.d."};
  const Table table =
      read("h,t\n#N/A,1\nNA,1\nnan,1\n,1\n-999.0,1\nN.D.,1\n7,1\n8,1\n9,0\n", request);
  EXPECT_FALSE(table.was_sorted);
  EXPECT_EQ(table.lines, (std::vector<int>{10, 2, 3, 4, 5, 6, 7, 8, 9}));
  EXPECT_EQ(std::ranges::count_if(table.columns[0], [](double x) { return std::isnan(x); }), 6);
  EXPECT_EQ(table.columns[0].back(), 8);
}

TEST(Table, PrefersExactNames) {
  EXPECT_EQ(read("T,t\n20,1\n", {"t", {"T"}}).columns[0], Numbers{20});
  EXPECT_EQ(read("T,t\n20,1\n", {{}, {"T"}}).time, Numbers{1});
  EXPECT_EQ(read("t,H\u00D6HE\n1,2\n", {"t", {"h\u00F6he"}}).columns[0], Numbers{2});
  EXPECT_TRUE(refuses([] { read("t,a\n0,1\n", {"t", {"T"}}); }, {"no column 'T'"}));
  EXPECT_TRUE(refuses([] { read("t,Ab,AB\n0,1,2\n", {"t", {"ab"}}); }, {"'Ab' and 'AB'"}));
  EXPECT_TRUE(refuses([] { read("t,h [m]\n0,1\n", {"t", {"h [cm]"}}); }, {"no column"}));
}

TEST(Table, TakesTheColumnsThatArePresent) {
  const TableRequest request{{}, {"x", "X", "y", "t"}, true};
  const Table table = read("Time,X,other\n0,1,a\n", request);
  EXPECT_EQ(table.columns, (std::vector<Numbers>{{}, {1}, {}, {}}));
  EXPECT_TRUE(refuses([&] { read("time,a\n0,1\n", request); }, {"'columns'", "'a'"}));
  EXPECT_TRUE(refuses([&] { read("t,a\n0,1\n", request); }, {"'columns'"}));
  EXPECT_TRUE(refuses([&] { read("year,x\n0,1\n", request); }, {"key 'time'", "'year'"}));
}

TEST(Numeral, RefusesWhatIsNoNumber) {
  for (const char* cell : {"", "-", ".", "e5", "1e", "--1", "+-1", "0x10", "1 2", "1,2,3", "12%",
                           "1.2.3", "1,23.4", "nan", "infinity", "1d", "5 m", "1.5e3.0"}) {
    EXPECT_FALSE(read_numeral(cell).valid()) << cell;
  }
}

TEST(Table, ReturnsRandomNumbersBitForBit) {
  std::mt19937_64 random(7);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const char separator : {',', ';', '\t', ' '}) {
    Numbers values;
    std::string text = fmt::format("t{}h\n", separator);
    for (int row = 0; row < 20'000; ++row) {
      values.push_back(uniform(random) * std::pow(10, 12 * uniform(random)));
      std::string cell = fmt::format("{}", values.back());
      if (separator != ',') std::ranges::replace(cell, '.', ',');
      text += fmt::format("{}{}{}\n", row, separator, cell);
    }
    EXPECT_TRUE(read(text).columns[0] == values);
  }
}

// Whatever one slip does to a row, the row is kept, or the user hears of it.
TEST(Table, NeverLosesARowSilently) {
  const std::string header = "t,h,note\n";
  const std::string rows = "0.5,1.5,a\n1.5,2.5,b\n2.5,3.5,c\n";
  for (std::size_t at = 0; at < rows.size(); ++at) {
    for (const char slip : std::string("O,;\t \"'-.e\n\xC3")) {
      for (const std::size_t replaced : {0U, 1U}) {
        const std::string text = header + std::string(rows).replace(at, replaced, 1, slip);
        try {
          const Table table = read(text);
          EXPECT_TRUE(table.time.size() >= 3 || !table.warnings.empty()) << text;
        } catch (const InputError& error) {
          EXPECT_GT(error.where().line, 1) << text;
        }
      }
    }
  }
}

}  // namespace
}  // namespace saltus::study
