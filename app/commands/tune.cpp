// `spanlight tune`.
#include "app/tune/tune.h"
#include "app/commands/commands.h"

namespace spanlight {

std::string execute(const TuneCommand& command, const FileWatch& /*watch*/) {
  Session session;
  return encode(tune(command.request, session, {}));
}

}  // namespace spanlight
