// The processes that Open MPI's mpirun starts. Rank 0 leads: it answers the others' requests for
// work, and alone reports. The library is loaded only under mpirun, so nothing else needs it.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace saltus {

/// Unwinds a rank other than the leader once it has done its share.
struct Dismissed {};

class Ranks {
 public:
  /// Null unless mpirun has started several. Throws InputError if they cannot reach each other.
  static std::unique_ptr<Ranks> join();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  /// Waits for the others.
  ~Ranks();

  bool leads() const { return rank_ == 0; }
  std::size_t size() const { return size_; }
  /// This rank's share of its machine.
  static std::size_t threads();
  /// A rank with another identity than the leader's gets no work.
  void identify(std::uint64_t identity) { identity_ = identity; }

  /// For the others, from any thread. An empty answer means that there is no more work.
  std::string ask(std::string_view request);
  /// For the others. The leader is told why, if it is early.
  void leave(std::string_view complaint = {});

  /// The leader answers on a thread of its own while this lives.
  class Service {
   public:
    using Handler = std::function<std::string(std::string_view)>;
    /// Does nothing without ranks.
    Service(Ranks* ranks, Handler handler);
    /// Waits until all the others have left, and throws what the handler threw.
    void finish();

   private:
    std::exception_ptr error_;
    std::jthread thread_;
  };

  /// For the leader, once a Service has finished: why ranks left early.
  const std::vector<std::string>& complaints() const { return complaints_; }

 private:
  class Library;
  struct Message;

  Ranks();
  void serve(const Service::Handler& handler);

  std::unique_ptr<Library> library_;
  std::size_t rank_ = 0;
  std::size_t size_ = 1;
  std::size_t left_ = 0;  // How many are known to have left.
  std::uint64_t identity_ = 0;
  std::vector<std::string> complaints_;
  std::mutex mutex_;
};

}  // namespace saltus
