// `spanlight diff`.
#include "app/diff/diff.h"
#include "app/commands/commands.h"

namespace spanlight {

Judgement execute(const DiffCommand& command) {
  Sessions sessions;
  return {answer_request(command.request, sessions, {}).summary};
}

}  // namespace spanlight
