#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace saltus {

/// Turns a text file's bytes into UTF-8 with "\n" line ends and no byte-order mark. It takes UTF-8,
/// UTF-16 and Windows-1252, with any line ends. Throws InputError, naming `file`, for binary data.
std::string decode_text(std::string_view bytes, const std::string& file);

/// Throws InputError if the file is missing, unreadable or over 1 GiB.
std::string read_bytes(const std::filesystem::path& path);
/// The same, decoded.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace saltus
