#include "fmi/archive.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <optional>
#include <vector>

#include "base/words.hpp"
#include "saltus/base/error.hpp"

namespace saltus::fmi {
namespace {

namespace fs = std::filesystem;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

constexpr zip_uint64_t most_bytes = zip_uint64_t{2} << 30U;
constexpr zip_int64_t most_entries = 100'000;

// Archives made on Windows may part folders with backslashes.
std::optional<fs::path> path_inside(std::string name) {
  std::ranges::replace(name, '\\', '/');
  const fs::path path = name;
  if (path.empty() || path.has_root_path() || std::ranges::count(path, "..") > 0)
    return std::nullopt;
  return path.lexically_normal();
}

Archive open_archive(const fs::path& file) {
  int code = 0;
  Archive archive(zip_open(file.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw InputError(
      fmt::format("this cannot be read as a ZIP archive ({}); export or download it again", cause));
}

struct Entry {
  zip_stat_t facts;
  fs::path path;
};

std::vector<Entry> list(zip_t* archive, const std::function<bool(const std::string&)>& wanted) {
  const zip_int64_t count = zip_get_num_entries(archive, 0);
  if (count > most_entries) {
    throw InputError(
        fmt::format("the archive has {} entries, and at most {} are unpacked; leave some out",
                    count, most_entries));
  }
  std::vector<Entry> entries;
  zip_uint64_t bytes = 0;
  for (zip_int64_t i = 0; i < count; ++i) {
    zip_stat_t facts;
    if (zip_stat_index(archive, static_cast<zip_uint64_t>(i), 0, &facts) != 0)
      throw InputError("the archive is damaged; export it again");
    const auto path = path_inside(facts.name);
    if (!path) {
      throw InputError(fmt::format(
          "the entry {} would be written outside the archive's folder; do not trust this file",
          quote(facts.name)));
    }
    if (!wanted(path->string())) continue;
    bytes += std::min(facts.size, most_bytes + 1);
    if (bytes > most_bytes)
      throw InputError(
          "the archive would unpack to more than the limit of 2 GiB; keep large data outside it");
    entries.push_back({facts, *path});
  }
  return entries;
}

// An entry may hold more than it declares, so the declared size is enforced.
void extract(zip_t* archive, const Entry& entry, const fs::path& folder) {
  const fs::path target = folder / entry.path;
  const bool is_folder = !entry.path.has_filename() || entry.path == ".";
  std::error_code error;
  fs::create_directories(is_folder ? target : target.parent_path(), error);
  if (is_folder) return;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> source(
      zip_fopen_index(archive, entry.facts.index, 0), zip_fclose);
  std::ofstream stream(target, std::ios::binary);
  std::vector<char> piece(std::size_t{1} << 16U);
  for (zip_uint64_t left = entry.facts.size; stream;) {
    const zip_int64_t count = source ? zip_fread(source.get(), piece.data(), piece.size()) : -1;
    if (count < 0 || static_cast<zip_uint64_t>(count) > left || (count == 0 && left > 0)) {
      throw InputError(fmt::format("the entry {} is damaged or encrypted; export the archive again",
                                   quote(entry.facts.name)));
    }
    if (count == 0) break;
    stream.write(piece.data(), count);
    left -= static_cast<zip_uint64_t>(count);
  }
  if (!stream.flush()) {
    throw InputError(
        fmt::format("the entry {} cannot be written ({}); set TMPDIR to a folder with room",
                    quote(entry.facts.name), std::strerror(errno)));
  }
  // A unit may start programs from its resources.
  fs::permissions(target, fs::perms::owner_all, error);
}

}  // namespace

Unpacked::Unpacked(const fs::path& archive, std::string label,
                   const std::function<bool(const std::string&)>& wanted)
    : label_(std::move(label)) {
  std::error_code error;
  try {
    const Archive source = open_archive(archive);
    const std::vector<Entry> entries = list(source.get(), wanted);
    std::string pattern = fs::absolute(fs::temp_directory_path(error) / "saltus-XXXXXX").string();
    if (error || mkdtemp(pattern.data()) == nullptr) {
      throw InputError(
          "there is no scratch folder to unpack it in; set TMPDIR to one that can be written");
    }
    folder_ = pattern;
    for (const Entry& entry : entries) extract(source.get(), entry, folder_);
  } catch (const InputError& failure) {
    fs::remove_all(folder_, error);
    throw InputError({label_}, failure.message());
  }
}

Unpacked::~Unpacked() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

fs::path Unpacked::find(const std::string& name) const {
  const auto path = path_inside(name);
  if (std::error_code error; path && fs::is_regular_file(folder_ / *path, error))
    return folder_ / *path;
  throw InputError(
      {label_}, fmt::format("the archive holds no file {}; export it again, with all that it needs",
                            quote(name)));
}

std::string pack(const std::map<std::string, std::string>& files) {
  const auto require = [](bool holds) {
    if (!holds) throw std::runtime_error("libzip could not make the archive");
  };
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> memory(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  require(memory != nullptr);
  Archive archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  require(archive != nullptr);
  zip_source_keep(memory.get());
  for (const auto& [name, bytes] : files) {
    zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8);
    require(index >= 0);
    constexpr zip_uint16_t first_of_1980 = 33;
    zip_file_set_dostime(archive.get(), static_cast<zip_uint64_t>(index), 0, first_of_1980, 0);
    zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index), ZIP_CM_DEFLATE, 3);
  }
  require(zip_close(archive.release()) == 0);
  zip_stat_t facts;
  require(zip_source_stat(memory.get(), &facts) == 0 && zip_source_open(memory.get()) == 0);
  std::string bytes(facts.size, '\0');
  require(zip_source_read(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  zip_source_close(memory.get());
  return bytes;
}

}  // namespace saltus::fmi
