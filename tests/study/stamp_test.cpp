#include "study/table/stamp.hpp"

#include "study/table/table.hpp"
#include "support.hpp"

namespace saltus::study {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Table read(const std::vector<std::string>& times, std::optional<DateOrder> order = {}) {
  std::string text = "time;h\n";
  for (const std::string& time : times) text += time + ";1\n";
  return read_table(text, "d.csv", {.columns = {"h"}, .dates = order});
}

TEST(Stamps, CountSecondsFrom1970) {
  // As `date -u +%s` gives it.
  for (const char* text :
       {"2024-02-29T13:05:09Z", "2024-02-29 14:05:09+01:00", "2024/2/29 13:05:09 UTC",
        "2024-02-29T07:35:09-0530", "29.02.2024 13:05:09", "29-Feb-2024 13:05:09",
        "29/2/24 1:05:09 PM", "February 29, 2024, 13:05:09"})
    EXPECT_EQ(read_stamp(text, DateOrder::day_first).value_or(Stamp{}).seconds, 1709211909) << text;
  for (const char* text : {"2023-02-29", "2024-13-01", "12:60", "1.2.3", "1.5", "1-2", "13:00 PM",
                           "2024-01-01 25:00", "2024-01-01 12:00 CET", "1.234.567", "12:00:00."})
    EXPECT_FALSE(is_stamp(text)) << text;
}

TEST(Stamps, GiveTheTimesOfTheCleanTable) {
  for (const std::vector<std::string>& times : std::vector<std::vector<std::string>>{
           {"2023-12-31 23:59:59.9", "2024-01-01", "2024-01-01 00:01:00,2"},
           {"12/31/2023 11:59:59.900 PM", "1/1/2024 12:00 AM", "1/1/2024 12:01:00.2 AM"},
           {"2024-03-31T01:59:59.9+01:00", "2024-03-31T03:00+02:00", "2024-03-31T01:01:00.2Z"},
           {"23:59:59.9", "24:00", "24:01:00.2"},
           {"00:59.9", "01:00", "02:00.2"},
           {"-1 days +23:59:59.900000", "0 days", "0 days 00:01:00.200000"},
           {"00:00.0", "00:00.1", "01:00.3"},
           {"0 days 23:59:59.900000", "1 days", "1 days 00:01:00.200000"}}) {
    const Table table = read(times);
    EXPECT_EQ(table.time, (std::vector{0.0, 0.1, 60.3})) << times[0];
    EXPECT_THAT(table.warnings, testing::IsEmpty());
  }
  EXPECT_EQ(read_table("Date,Time,h\n30.01.2024,23:00,1\n01.02.2024,23:30,1\n", "d.csv",
                       {.columns = {"h"}})
                .time,
            (std::vector{0.0, 48.5 * 3600}));
}

TEST(Stamps, JoinTheirColumnsAndFollowTheirUnits) {
  const auto span = [](const char* text, std::optional<std::string> time = {}) {
    const Table table = read_table(text, "d.csv", {.time = std::move(time), .columns = {"h"}});
    EXPECT_THAT(table.warnings, testing::IsEmpty()) << text;
    return table.time.back();
  };
  EXPECT_EQ(span("Date,Time,h\n2024-03-01,08:00,0\n2024-03-02,09:00,1\n", "Date"), 90000);
  EXPECT_EQ(span("Date,Hour,h\n2024-03-01,08:00,0\n2024-03-02,09:00,1\n"), 90000);
  EXPECT_EQ(span("Jour,Time,h\n2024-03-01,08:00,0\n2024-03-02,09:00,1\n"), 90000);
  EXPECT_EQ(span("Time,AM/PM,h\n11:00,AM,0\n01:00,PM,1\n"), 7200);
  EXPECT_EQ(span("Date Time,h\n03/13/24 11:30:00 PM,0\n03/14/24 12:30:00 AM,1\n"), 3600);
  EXPECT_EQ(span("Time [mm:ss],h\n00:00,0\n01:30,1\n"), 90);
  EXPECT_EQ(span("Time,h\nmm:ss,m\n00:00,0\n01:30,1\n"), 90);
  EXPECT_EQ(span("Time [hh:mm],h\n00:00,0\n01:30,1\n"), 5400);
  EXPECT_THAT([&] { span("Date,Hour,h\n2024-03-01,8,0\n"); },
              ThrowsMessage<InputError>(HasSubstr("is not a clock time")));
}

TEST(Stamps, AreNeverGuessed) {
  const auto refused = [](const std::vector<std::string>& times, const char* words) {
    EXPECT_THAT([&] { read(times); }, ThrowsMessage<InputError>(HasSubstr(words)));
  };
  refused({"01/01/2024", "01/02/2024"},
          "d.csv:3: '01/02/2024' may begin with the day or the month");
  refused({"13/01/2024", "01/13/2024"}, "another order");
  refused({"24-03-13", "24-03-15"}, "may begin with the year");
  EXPECT_EQ(read({"24-03-13", "24-03-15"}, DateOrder::year_first).time[1], 2 * 86400);
  refused({"2024-01-03 00:00:00", "13/03/2024"}, "swapped the day and month");
  EXPECT_THAT(read({"00:00", "01:30"}).warnings, testing::ElementsAre(HasSubstr("mm:ss")));
  refused({"23:59", "00:01"}, "may be on the next day");
  refused({"0", "00:01"}, "mixes numbers");
  refused({"00:01", "2"}, "mixes numbers");
  refused({"2024-01-01 12:00", "2024-01-01 13:00Z"}, "write them all alike");
  refused({"2023-02-28", "2023-02-29"}, "write a date as in");
  EXPECT_EQ(read({"01/01/2024", "01/02/2024"}, DateOrder::day_first).time[1], 31 * 86400);
  for (const char* next : {"2024-03-31 03:00", "2024-03-31 01:00"})
    EXPECT_THAT(read({"2024-03-31 01:40", "2024-03-31 01:50", next}).warnings,
                testing::ElementsAre(HasSubstr("jump by an hour")));
}

}  // namespace
}  // namespace saltus::study
