#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/suggest.hpp"
#include "base/text_file.hpp"
#include "saltus/base/error.hpp"

namespace saltus {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(TextFile, EveryCommonEncodingReadsAlike) {
  for (const std::string& bytes :
       {"ab\xC2\xB5\n\xE2\x82\xAC"s,
        "\xEF\xBB\xBF"
        "ab\xC2\xB5\r\n\xE2\x82\xAC"s,
        "ab\xB5\r\x80"s, "ab\xC2\xB5\r\r\n\x80\x1A"s,
        "\xFF\xFE"
        "a\0b\0\xB5\0\r\0\n\0\xAC\x20"s,
        "\xFE\xFF\0a\0b\0\xB5\0\n\x20\xAC"s, "a\0b\0\xB5\0\n\0\xAC\x20"s}) {
    EXPECT_EQ(decode_text(bytes, "f"), "ab\xC2\xB5\n\xE2\x82\xAC");
  }
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8\x00\xDE"s, "f"), "\xF0\x9F\x98\x80");
}

TEST(TextFile, WhatIsNotTextIsRefusedWithItsPlace) {
  EXPECT_THAT([] { decode_text("one\ntwo\0"s, "f.csv"); },
              ThrowsMessage<InputError>(HasSubstr("f.csv:2: the file holds binary data")));
  EXPECT_THAT([] { decode_text("PK\x03\x04", "f.xlsx"); },
              ThrowsMessage<InputError>(HasSubstr("save it as text")));
  EXPECT_THAT([] { read_text_file("absent.csv"); },
              ThrowsMessage<InputError>(HasSubstr("absent.csv: cannot read")));
  EXPECT_THROW(read_text_file("."), InputError);
}

TEST(Suggest, FindsSlipsOfTheHandAndNothingFarther) {
  const std::vector<std::string> known = {"rate", "x", "Temperature"};
  EXPECT_EQ(nearest_name("rte", known), "rate");
  EXPECT_EQ(nearest_name("raet", known), "rate");
  EXPECT_EQ(nearest_name("X", known), "x");
  EXPECT_EQ(nearest_name("temprature", known), "Temperature");
  EXPECT_EQ(suggest_name("y", known), "choose from 'rate', 'x', 'Temperature'");
}

}  // namespace
}  // namespace saltus
