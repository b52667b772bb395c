// The host's side of host_messages.h.
#pragma once

#include <functional>
#include <string>

#include "app/descriptor.h"
#include "app/remote/file_cache.h"

namespace spanlight {

class HostService {
 public:
  using Execute = std::function<Judgement(const Command&)>;

  /// Files come through `input`, between the lines.
  HostService(LineReader& input, int output, FileCache& cache, Execute execute)
      : input_(input), output_(output), cache_(cache), execute_(std::move(execute)) {}

  /// False for a line that is one of the window's requests.
  bool answer(const std::string& line);

 private:
  void take(const Shipment& shipment);
  void give(const std::filesystem::path& result) const;
  void carry_out(Command command) const;
  void reply(const Json& json) const;

  LineReader& input_;
  int output_;
  FileCache& cache_;
  Execute execute_;
};

}  // namespace spanlight
