#include "base/ranks.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "base/bytes.hpp"
#include "base/team.hpp"
#include "saltus/base/error.hpp"

namespace saltus {
namespace {

enum class Tag { request, answer, farewell };

std::size_t count_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 1 : std::max<std::size_t>(std::strtoull(text, nullptr, 10), 1);
}

}  // namespace

struct Ranks::Message {
  int source = 0;
  Tag tag = Tag::request;
  std::string bytes;
};

// Open MPI's binary interface, which is the same in versions 3 to 5. An error ends all ranks.
class Ranks::Library {
 public:
  Library() : handle_(dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL)) {
    if (handle_ == nullptr) {
      throw InputError(
          "mpirun started several ranks, but Open MPI's libmpi.so.40 cannot be loaded; put its "
          "folder on LD_LIBRARY_PATH");
    }
    world_ = dlsym(handle_, "ompi_mpi_comm_world");
    byte_ = dlsym(handle_, "ompi_mpi_byte");
    constexpr int one_thread_at_a_time = 2;
    int provided = 0;
    call("MPI_Init_thread", nullptr, nullptr, one_thread_at_a_time, &provided);
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { call("MPI_Finalize"); }

  std::size_t number(const char* function) const {
    int value = 0;
    call(function, world_, &value);
    return static_cast<std::size_t>(value);
  }

  void send(int to, Tag tag, std::string_view bytes) const {
    call("MPI_Send", bytes.data(), static_cast<int>(bytes.size()), byte_, to, static_cast<int>(tag),
         world_);
  }

  // MPI's own wait spins, and would take a core from the work. Even waking every millisecond slows
  // that core by a tenth in a virtual machine.
  Message receive(std::chrono::microseconds pause) const {
    constexpr int any = -1;
    Status status;
    for (int waiting = 0; waiting == 0;) {
      // The first probe may only fetch what the second finds.
      for (int probes = 0; probes < 2 && waiting == 0; ++probes) {
        call("MPI_Iprobe", any, any, world_, &waiting, &status);
      }
      if (waiting == 0) std::this_thread::sleep_for(pause);
    }
    int size = 0;
    call("MPI_Get_count", &status, byte_, &size);
    Message message{status.source, static_cast<Tag>(status.tag),
                    std::string(static_cast<std::size_t>(size), '\0')};
    call("MPI_Recv", message.bytes.data(), size, byte_, status.source, status.tag, world_, &status);
    return message;
  }

 private:
  struct Status {
    int source = 0, tag = 0, error = 0, cancelled = 0;
    std::size_t count = 0;
  };

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    reinterpret_cast<int (*)(Arguments...)>(dlsym(handle_, name))(arguments...);
  }

  void* handle_;
  void* world_ = nullptr;
  void* byte_ = nullptr;
};

std::unique_ptr<Ranks> Ranks::join() {
  if (count_in("OMPI_COMM_WORLD_SIZE") > 1) return std::unique_ptr<Ranks>(new Ranks);
  if (count_in("PMI_SIZE") == 1) return nullptr;
  throw InputError("several ranks were started, but not by Open MPI; use its mpirun");
}

Ranks::Ranks()
    : library_(std::make_unique<Library>()),
      rank_(library_->number("MPI_Comm_rank")),
      size_(library_->number("MPI_Comm_size")) {}

Ranks::~Ranks() { leads() ? serve({}) : leave(); }

std::size_t Ranks::threads() {
  const std::size_t share =
      std::thread::hardware_concurrency() / count_in("OMPI_COMM_WORLD_LOCAL_SIZE");
  return std::clamp<std::size_t>(share, 1, thread_count(0));
}

std::string Ranks::ask(std::string_view request) {
  std::string bytes;
  append_bytes(bytes, identity_);
  const std::lock_guard lock(mutex_);
  library_->send(0, Tag::request, bytes.append(request));
  return library_->receive(std::chrono::microseconds(300)).bytes;
}

void Ranks::leave(std::string_view complaint) {
  if (std::exchange(left_, 1) == 0) library_->send(0, Tag::farewell, complaint);
}

void Ranks::serve(const Service::Handler& handler) {
  const auto complain = [&](int rank, std::string_view text) {
    const std::string whole = fmt::format("rank {} left its work to the others: {}", rank, text);
    if (std::ranges::count(complaints_, whole) == 0) complaints_.push_back(whole);
  };
  while (left_ + 1 < size_) {
    const Message message = library_->receive(std::chrono::milliseconds(4));
    std::string_view bytes = message.bytes;
    if (message.tag == Tag::farewell) {
      ++left_;
      if (!bytes.empty()) complain(message.source, bytes);
      continue;
    }
    const bool is_alike = take_bytes<std::uint64_t>(bytes) == identity_;
    if (!is_alike) complain(message.source, "its case or its files differ from those of rank 0");
    library_->send(message.source, Tag::answer, is_alike && handler ? handler(bytes) : "");
  }
}

Ranks::Service::Service(Ranks* ranks, Handler handler) {
  if (ranks == nullptr) return;
  thread_ = std::jthread([this, ranks, answer = std::move(handler)](const std::stop_token& stop) {
    ranks->serve([&](std::string_view request) -> std::string {
      try {
        if (!error_ && !stop.stop_requested()) return answer(request);
      } catch (...) {
        error_ = std::current_exception();
      }
      return {};
    });
  });
}

void Ranks::Service::finish() {
  if (thread_.joinable()) thread_.join();
  if (error_) std::rethrow_exception(error_);
}

}  // namespace saltus
