// `spanlight extract`.
#include "app/extract/extract.h"
#include "app/commands/commands.h"

namespace spanlight {

Judgement execute(const ExtractCommand& command) {
  Sessions sessions;
  return {answer_request(command.request, sessions, {}).title};
}

}  // namespace spanlight
