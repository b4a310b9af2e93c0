#include "communicator.hpp"

#include <algorithm>
#include <limits>

#include "narrow_sum.hpp"
#include "session.hpp"

namespace lamina::mpi {
namespace {

int count_of(std::size_t items) {
  if (items > std::numeric_limits<int>::max())
    throw Error(Fault::backend, fmt::format("MPI cannot send {} elements in one message", items));
  return static_cast<int>(items);
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(std::shared_ptr<Session> session, MPI_Comm parent, int group)
      : session_(std::move(session)) {
    const auto turn = session_->turn();
    api().MPI_Comm_split(parent, group, 0, &first_);
    api().MPI_Comm_dup(first_, &second_);
    api().MPI_Comm_rank(first_, &rank_);
    api().MPI_Comm_size(first_, &size_);
  }

  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  ~MpiCommunicator() override {
    const auto turn = session_->turn();
    for (MPI_Comm* own : {&first_, &second_}) api_->MPI_Comm_free.quietly(own);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::unique_ptr<Communicator> split(int group) override {
    return std::make_unique<MpiCommunicator>(session_, first_, group);
  }

  std::unique_ptr<Request> start(Collective kind, int root, DType dtype, std::span<const std::byte> send,
                                 std::span<std::byte> receive) override {
    const bool sums = kind == Collective::all_reduce || kind == Collective::reduce_scatter;
    if (sums && dtype == DType::bf16) return start_narrow_sum(kind, send, receive);
    if (sums && dtype != DType::f32)
      throw Error(Fault::backend, fmt::format("the mpi plugin does not sum {}", dtype_name(dtype)));
    return session_->start(first_, [&](MPI_Request* request) { call(kind, root, send, receive, request); });
  }

  [[noreturn]] void abort(int status) override {
    // The launcher drops the output that it has not passed on by then.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const auto turn = session_->turn();
    api().MPI_Abort.quietly(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  void call(Collective kind, int root, std::span<const std::byte> send, std::span<std::byte> receive,
            MPI_Request* request) const {
    const Api& mpi = api();
    const auto floats = [&] { return count_of(receive.size() / sizeof(float)); };
    const auto part = [&] { return count_of(receive.size() / size_); };
    const void* from = send.data();
    void* to = receive.data();
    switch (kind) {
      case Collective::all_reduce:
        return mpi.MPI_Iallreduce(from, to, floats(), MPI_FLOAT, MPI_SUM, first_, request);
      case Collective::reduce_scatter:
        return mpi.MPI_Ireduce_scatter_block(from, to, floats(), MPI_FLOAT, MPI_SUM, first_, request);
      case Collective::all_gather:
        return mpi.MPI_Iallgather(from, part(), MPI_BYTE, to, part(), MPI_BYTE, first_, request);
      case Collective::all_to_all:
        return mpi.MPI_Ialltoall(from, part(), MPI_BYTE, to, part(), MPI_BYTE, first_, request);
      case Collective::broadcast:
        if (rank_ == root) std::ranges::copy(send, receive.begin());
        return mpi.MPI_Ibcast(to, count_of(receive.size()), MPI_BYTE, root, first_, request);
    }
  }

  /// MPI has no bf16, and an operator of our own would round after each rank. So each rank collects one part
  /// from all, sums it in fp32, and for an all-reduce hands the sum out.
  std::unique_ptr<Request> start_narrow_sum(Collective kind, std::span<const std::byte> send,
                                            std::span<std::byte> receive) {
    using Narrow = std::vector<std::uint16_t>;
    const Index part = ceil_div(std::ssize(send) / 2, size_);
    const auto own = std::make_shared<Narrow>(part * size_);
    const auto parts = std::make_shared<Narrow>(part * size_);
    std::ranges::copy(send, std::as_writable_bytes(std::span(*own)).begin());
    const auto collect = [&](MPI_Request* request) {
      call(Collective::all_to_all, 0, std::as_bytes(std::span(*own)),
           std::as_writable_bytes(std::span(*parts)), request);
    };
    // The last ranks' parts of an all-reduce may be short, or empty.
    const auto counts = std::make_shared<std::vector<int>>();
    const auto places = std::make_shared<std::vector<int>>();
    for (Index rank = 0; rank < size_; ++rank) {
      places->push_back(count_of(std::min(2 * part * rank, std::ssize(send))));
      counts->push_back(count_of(std::min(2 * part, std::ssize(send) - places->back())));
    }
    return session_->start(first_, collect, [=, this](MPI_Request* request) {
      const std::span total = std::span(*own).first(part);
      sum_bf16(*parts, total);
      if (kind == Collective::reduce_scatter) {
        std::ranges::copy(std::as_bytes(total), receive.begin());
        return;
      }
      api().MPI_Iallgatherv(total.data(), (*counts)[rank_], MPI_BYTE, receive.data(), counts->data(),
                            places->data(), MPI_BYTE, second_, request);
    });
  }

  const Api* api_ = &api();
  std::shared_ptr<Session> session_;
  MPI_Comm first_ = MPI_COMM_NULL;
  /// For second stages, which start among first ones at moments that differ by rank.
  MPI_Comm second_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace

std::unique_ptr<Communicator> open_world() {
  return std::make_unique<MpiCommunicator>(std::make_shared<Session>(), MPI_COMM_WORLD, 0);
}

}  // namespace lamina::mpi
