// The sizes that the kernels ask of their callers' arrays.
#pragma once

#include "runtime/scalars.hpp"

namespace robustelm {

// Those of the instruction set that the module is linked with. Both are in bytes: a register, which
// is a power of two, and a row of the tile behind every product.
extern const Index kRegisterBytes, kTileBytes;
extern const Index kTileHeight;

// The length to which a row of `columns` values is padded.
template <class T>
Index padded(Index columns) {
  const Index lanes = kRegisterBytes / sizeof(T);
  return (columns + lanes - 1) & -lanes;
}

}  // namespace robustelm
