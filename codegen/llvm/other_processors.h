// Lets `assembly_of` write for other kinds of processor than this machine's.
#pragma once

namespace spanlight::codegen {

/// It has a file of its own, since a program that links LLVM statically and calls it takes in every back end.
void enable_other_processors();

}  // namespace spanlight::codegen
