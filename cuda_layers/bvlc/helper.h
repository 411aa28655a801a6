// The Python process that runs bridged layers. caffe_nets/bridge/channel.py is the other end.
#ifndef CAFFE_NETS_BVLC_HELPER_H_
#define CAFFE_NETS_BVLC_HELPER_H_

#include <unistd.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace caffe_nets {

typedef std::vector<int64_t> Words;

// Requests and replies are a few words and some bytes on a socket, with their floats in shared memory.
class Helper {
 public:
  // One process serves all the layers that name this Python, and ends with the last of them.
  static std::shared_ptr<Helper> Running(const std::string& python);
  explicit Helper(const std::string& python);
  ~Helper();

  bool is_ours() const { return owner_ == getpid(); }  // not so in a forked child
  float* Memory(size_t count);  // of at least this many floats; an earlier pointer is then invalid
  Words Call(const Words& request, const std::string& bytes = "");

  std::mutex turn;  // with several GPUs, each solver has a thread

 private:
  void Send(const void* data, size_t size);
  void Receive(void* data, size_t size);
  std::string RelayOutput();
  [[noreturn]] void ReportEnd();

  const std::string python_;
  const pid_t owner_ = getpid();
  pid_t process_;
  int socket_, memory_, output_;
  off_t relayed_ = 0;
  void* mapped_ = nullptr;
  size_t mapped_size_ = 0;
};

}  // namespace caffe_nets

#endif
