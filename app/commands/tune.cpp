// `spanlight tune`.
#include "app/tune/tune.h"
#include "app/commands/commands.h"

namespace spanlight {

Judgement execute(const TuneCommand& command) {
  Sessions sessions;
  return {answer_request(command.request, sessions, {}).summary};
}

}  // namespace spanlight
