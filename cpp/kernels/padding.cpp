#include "kernels/padding.hpp"

#include "kernels/simd/batch.hpp"

namespace robustelm {

const Index kRegisterBytes = kVectorBytes, kTileBytes = kTileVectors * kVectorBytes;
const Index kTileHeight = kTileRows;

}  // namespace robustelm
