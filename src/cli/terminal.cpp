#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

namespace saltus::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::atomic<bool> interrupted{false};
std::atomic<std::int64_t> first_signal_ms{0};

void on_signal(int /*signal*/) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t ms = std::int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
  // Wrappers such as timeout(1) send one request twice: to the process and to its group.
  constexpr std::int64_t echo_ms = 100;
  std::int64_t first = 0;
  if (!first_signal_ms.compare_exchange_strong(first, ms) && ms - first > echo_ms) {
    _exit(exit_interrupted);
  }
  interrupted = true;
}

void write_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // A closed terminal must not lose a long fit, nor stop one that runs under nohup.
  struct sigaction before{};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  return interrupted;
}

void tell(std::string_view message) {
  std::string line(message);
  std::ranges::replace_if(line, [](char c) { return c != '\n' && is_control(c); }, ' ');
  write_stderr(line + "\n");
}

bool ProgressLine::available() {
  const char* term = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (term == nullptr || std::string_view(term) != "dumb");
}

void ProgressLine::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (now < next_) return;
  next_ = now + pause;
  std::string line(progress.activity);
  std::ranges::replace_if(line, is_control, ' ');
  if (progress.fraction > 0) line += fmt::format(" ({:.0f}%)", 100 * progress.fraction);
  // A line that wraps could not be redrawn.
  std::size_t size = std::min(line.size(), terminal_width() - 1);
  while (size > 0 && (static_cast<unsigned char>(line[size]) & 0xC0U) == 0x80U) --size;
  write_stderr(std::string(erase_line) + line.substr(0, size));
  drawn_ = true;
}

ProgressLine::~ProgressLine() {
  if (drawn_) write_stderr(erase_line);
}

}  // namespace saltus::cli
