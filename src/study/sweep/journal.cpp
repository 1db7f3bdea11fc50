#include "study/sweep/journal.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/bytes.hpp"

namespace saltus::study::sweep {
namespace {

constexpr std::uint64_t newest_format = 1;

struct Header {
  std::array<char, 8> magic{'S', 'A', 'L', 'T', 'U', 'S', 'S', 'W'};
  std::uint64_t format = newest_format;
  std::uint64_t identity = 0;
  std::uint64_t width = 0;
};

// The rows follow it, and then each remark's member, length and text.
struct BlockHeader {
  std::uint64_t checksum = 0;  // Of all that follows.
  std::uint64_t size = 0;      // With this header.
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

std::uint64_t checksum_of(std::string_view block) {
  block.remove_prefix(sizeof(BlockHeader::checksum));
  return crc32_z(0, reinterpret_cast<const Bytef*>(block.data()), block.size());
}

}  // namespace

std::string encode(const Members& members) {
  std::string block(sizeof(BlockHeader), '\0');
  block.append(reinterpret_cast<const char*>(members.rows.data()),
               members.rows.size() * sizeof(double));
  for (const report::Remark& remark : members.remarks) {
    append_bytes(block, std::array<std::uint64_t, 2>{remark.member, remark.text.size()});
    block += remark.text;
  }
  BlockHeader header{0, block.size(), members.first, members.count};
  std::memcpy(block.data(), &header, sizeof(header));
  header.checksum = checksum_of(block);
  std::memcpy(block.data(), &header, sizeof(header));
  return block;
}

Journal::Journal(const std::filesystem::path& folder, const Plan& plan, std::uint64_t identity)
    : path_(folder / "sweep.partial"),
      plan_(plan),
      file_(std::fopen(path_.c_str(), "a+be"), std::fclose) {
  if (!file_) fail_with_errno();
  // Some cluster file systems have no locks.
  if (::flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        {path_.string()},
        "another sweep is running in this folder; wait for it, or choose another with --out");
  }
  scan(identity);
}

void Journal::scan(std::uint64_t identity) {
  const std::size_t length = std::filesystem::file_size(path_);
  const Header own{.identity = identity, .width = plan_.layout.width};
  // One without a whole block holds nothing to lose.
  if (length > sizeof(Header) + sizeof(BlockHeader)) {
    const std::string bytes = bytes_at(0, size_ = sizeof(Header));
    std::string_view rest = bytes;
    const auto found = take_bytes<Header>(rest);
    if (found.magic == own.magic && found.format > newest_format) {
      throw InputError({path_.string()},
                       "a newer Saltus began this sweep; finish it with that one");
    }
    if (found.magic != own.magic || found.identity != own.identity || found.width != own.width)
      refuse_as_foreign();
  }
  while (size_ > 0 && length - size_ >= sizeof(BlockHeader)) {
    const std::string bytes = bytes_at(size_, sizeof(BlockHeader));
    std::string_view rest = bytes;
    const auto header = take_bytes<BlockHeader>(rest);
    if (header.size < sizeof(header) || header.size > length - size_ ||
        checksum_of(bytes_at(size_, header.size)) != header.checksum) {
      break;
    }
    entries_[header.first] = {header.count, size_, header.size};
    done_ += header.count;
    size_ += header.size;
  }
  if (::ftruncate(fileno(file_.get()), static_cast<off_t>(size_)) != 0) fail_with_errno();
  if (size_ > 0) return;
  std::string bytes;
  append_bytes(bytes, own);
  append(bytes);
}

void Journal::refuse_as_foreign() const {
  throw InputError({path_.string()},
                   "this is an unfinished sweep of another case, or its files have changed; choose "
                   "another folder with --out, or delete this file to start afresh");
}

void Journal::fail_with_errno() const {
  throw InputError(
      {path_.string()},
      fmt::format(
          "cannot be used: {}; make room or grant access there, and the same command resumes",
          std::generic_category().message(errno)));
}

std::string Journal::bytes_at(std::size_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  if (::pread(fileno(file_.get()), bytes.data(), size, static_cast<off_t>(offset)) !=
      std::ssize(bytes))
    fail_with_errno();
  return bytes;
}

void Journal::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0)
    fail_with_errno();
  size_ += bytes.size();
}

std::size_t Journal::done() const {
  const std::lock_guard lock(mutex_);
  return done_;
}

void Journal::add(std::string_view block) {
  std::string_view rest = block;
  const auto header = take_bytes<BlockHeader>(rest);
  if (header.count == 0) return;
  const std::lock_guard lock(mutex_);
  const Entry entry{header.count, size_, block.size()};
  append(block);
  entries_[header.first] = entry;
  done_ += header.count;
}

Range Journal::take(std::size_t count) {
  const std::lock_guard lock(mutex_);
  auto later = entries_.lower_bound(next_);
  for (; later != entries_.end() && later->first == next_; ++later) next_ += later->second.count;
  const std::size_t end = later != entries_.end() ? later->first : plan_.layout.members;
  // Shares shrink towards the end, so that all finish together.
  const std::size_t fair = std::max(count / 8 + 1, (plan_.layout.members - next_) / 4);
  const Range range{next_, std::min({count, fair, end - next_})};
  next_ += range.count;
  return range;
}

void Journal::recall() { next_ = 0; }

void Journal::decode(const Entry& entry, Members& members) const {
  const std::string block = bytes_at(entry.offset, entry.size);
  std::string_view rest = std::string_view(block).substr(sizeof(BlockHeader));
  const std::size_t numbers = entry.count * plan_.layout.width, before = members.rows.size();
  members.rows.resize(before + numbers);
  rest.remove_prefix(
      rest.copy(reinterpret_cast<char*>(&members.rows[before]), numbers * sizeof(double)));
  members.count += entry.count;
  while (!rest.empty()) {
    const auto [member, length] = take_bytes<std::array<std::uint64_t, 2>>(rest);
    rest.remove_prefix(
        members.remarks.emplace_back(report::Remark{member, std::string(rest.substr(0, length))})
            .text.size());
  }
}

Members Journal::first_block() const {
  Members members{entries_.begin()->first};
  decode(entries_.begin()->second, members);
  return members;
}

void Journal::read(const std::function<void(const Members&)>& use) const {
  const std::size_t width = plan_.layout.width, total = plan_.layout.members;
  // Each piece costs a call of netCDF for each quantity.
  const std::size_t piece = std::max<std::size_t>(
      std::max<std::size_t>(1 << 16, std::min<std::size_t>(256 * width, 1 << 22)) / width, 1);
  Members members;
  auto entry = entries_.begin();
  for (std::size_t next = 0; next < total; next = members.first + members.count) {
    if (entry != entries_.end() && entry->first == next) {
      decode((entry++)->second, members);
    } else {
      const std::size_t count =
          std::min(piece, (entry != entries_.end() ? entry->first : total) - next);
      members.rows.resize((members.count + count) * width, NAN);
      plan_.design.fill(next, count, &members.rows[members.count * width + 1], width);
      for (std::size_t m = 0; m < count; ++m)
        members.rows[members.count++ * width] = static_cast<double>(Fate::pending);
    }
    if (members.count < piece && members.first + members.count < total) continue;
    use(members);
    members.first += std::exchange(members.count, 0);
    members.rows.clear();
    members.remarks.clear();
  }
}

void Journal::remove() {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace saltus::study::sweep
