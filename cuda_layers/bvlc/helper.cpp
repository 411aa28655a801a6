#include "helper.h"

#include <fcntl.h>
#include <glog/logging.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <sstream>

namespace caffe_nets {

namespace {

const int kSocket = 3, kMemory = 4;  // as the helper finds them

// Above the numbers that the helper's copies take, and closed in any other program that Caffe starts.
int set_aside(int file) {
  PCHECK(file >= 0) << "Cannot connect to a helper";
  const int moved = fcntl(file, F_DUPFD_CLOEXEC, kMemory + 1);
  close(file);
  return moved;
}

// It has no name, so nothing is left behind after a kill.
int file_in_memory() { return set_aside(syscall(SYS_memfd_create, "caffe-nets", 0)); }

off_t size_of(int file) {
  struct stat about;
  PCHECK(fstat(file, &about) == 0);
  return about.st_size;
}

}  // namespace

std::shared_ptr<Helper> Helper::Running(const std::string& python) {
  static std::mutex guard;
  static std::map<std::pair<pid_t, std::string>, std::weak_ptr<Helper>> started;  // a forked child starts its own
  std::lock_guard<std::mutex> lock(guard);
  std::weak_ptr<Helper>& known = started[{getpid(), python}];
  std::shared_ptr<Helper> helper = known.lock();
  if (!helper) known = helper = std::make_shared<Helper>(python);
  return helper;
}

Helper::Helper(const std::string& python) : python_(python), memory_(file_in_memory()), output_(file_in_memory()) {
  int ends[2];
  PCHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  socket_ = set_aside(ends[0]);
  const int far_end = set_aside(ends[1]);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output_, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, far_end, kSocket);
  posix_spawn_file_actions_adddup2(&files, memory_, kMemory);

  // In a group of its own it misses Ctrl-C, after which Caffe still needs it to finish the iteration.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  // -E and -P keep out the PYTHONPATH and the folder that belong to Caffe's own Python.
  const char* words[] = {python.c_str(), "-E", "-P", "-m", "caffe_nets.bridge", nullptr};
  std::vector<char*> environment;
  for (char** entry = environ; *entry; ++entry) {
    if (strncmp(*entry, "LD_PRELOAD=", 11)) environment.push_back(*entry);
  }
  environment.push_back(nullptr);

  const int error = posix_spawnp(&process_, words[0], &files, &attributes, const_cast<char**>(words), environment.data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  close(far_end);
  LOG_IF(FATAL, error) << "Cannot start '" << python << "': " << strerror(error) << ". Generate the net again on this "
                       << "machine, or set CAFFE_NETS_PYTHON to the Python that has caffe-nets.";
}

Helper::~Helper() {
  if (is_ours()) {
    shutdown(socket_, SHUT_RDWR);
    waitpid(process_, nullptr, 0);
  }
  if (mapped_) munmap(mapped_, mapped_size_);
  for (int file : {socket_, memory_, output_}) close(file);
}

float* Helper::Memory(size_t count) {
  const size_t size = count * sizeof(float);
  if (size > mapped_size_) {
    if (mapped_) munmap(mapped_, mapped_size_);
    if (static_cast<size_t>(size_of(memory_)) < size) PCHECK(ftruncate(memory_, size) == 0);
    mapped_ = mmap(nullptr, mapped_size_ = size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_, 0);
    PCHECK(mapped_ != MAP_FAILED) << "Cannot share " << size << " bytes with the helper";
  }
  return static_cast<float*>(mapped_);
}

Words Helper::Call(const Words& request, const std::string& bytes) {
  CHECK(is_ours()) << "A net with Bridge layers cannot be used after a fork. Build it in the child.";
  Words message = {static_cast<int64_t>(request.size()), static_cast<int64_t>(bytes.size())};
  message.insert(message.end(), request.begin(), request.end());
  Send(message.data(), message.size() * sizeof(int64_t));
  Send(bytes.data(), bytes.size());
  int64_t count;
  Receive(&count, sizeof(count));
  Words reply(count);
  Receive(reply.data(), count * sizeof(int64_t));
  const std::string warnings = RelayOutput();
  LOG_IF(WARNING, !warnings.empty()) << warnings;
  return reply;
}

void Helper::Send(const void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket_, static_cast<const char*>(data) + done, size - done, MSG_NOSIGNAL));
    if (sent <= 0) ReportEnd();
    done += sent;
  }
}

void Helper::Receive(void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t got = TEMP_FAILURE_RETRY(recv(socket_, static_cast<char*>(data) + done, size - done, 0));
    if (got <= 0) ReportEnd();
    done += got;
  }
}

// Logs the lines that the helper has marked as information, and returns the others.
std::string Helper::RelayOutput() {
  std::string text(size_of(output_) - relayed_, '\0'), line, others;
  if (text.empty()) return text;
  PCHECK(pread(output_, &text[0], text.size(), relayed_) >= 0);
  relayed_ += text.size();
  for (std::istringstream lines(text); std::getline(lines, line);) {
    if (line.compare(0, 5, "INFO ") == 0) {
      LOG(INFO) << line.substr(5);
    } else {
      others += (others.empty() ? "" : "\n") + line;
    }
  }
  return others;
}

void Helper::ReportEnd() {
  int status = 0;
  waitpid(process_, &status, 0);
  const std::string output = RelayOutput();
  if (WIFSIGNALED(status)) LOG(FATAL) << "The helper '" << python_ << "' got signal " << WTERMSIG(status) << ". " << output;
  LOG(FATAL) << "The helper '" << python_ << "' stopped: " << output;
  abort();
}

}  // namespace caffe_nets
