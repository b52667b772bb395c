// `spanlight accuracy`.
#include "app/accuracy/accuracy.h"
#include "app/commands/commands.h"

namespace spanlight {

Judgement execute(const AccuracyCommand& command) {
  Sessions sessions;
  return {answer_request(command.request, sessions, {}).summary};
}

}  // namespace spanlight
