// A register tile is two vectors wide, or four of NEON's. Its rows take the registers that are left
// after a row of B and an element of A. tests/e2e/test_micro_kernels.py checks each row's
// instructions.
#include "compiler/Target/MicroKernel.h"
#include "compiler/Target/Steps.h"

using namespace tensorc;

static constexpr MicroKernel::Element f32{true, 32}, f64{true, 64};
static constexpr MicroKernel::Element i8{false, 8}, i16{false, 16}, i32{false, 32}, i64{false, 64};

// clang-format off
static constexpr MicroKernel x86[] = {
  // Name             Feature     A    B    C      Tile    Panel  Group  Step
  {"avx512-f32-fma",  "avx512f", {f32, f32, f32},  12, 32,  32,   1,     emitFusedStep},
  {"avx512-f64-fma",  "avx512f", {f64, f64, f64},  12, 16,  16,   1,     emitFusedStep},
  {"avx512-i16-i8",   "avx512f", {i16, i8,  i32},  12, 32,  32,   2,     emitPairStep},
  {"avx512-i16",      "avx512f", {i16, i16, i32},  12, 32,  32,   2,     emitPairStep},
  {"avx512-i32",      "avx512f", {i32, i32, i32},  12, 32,  32,   1,     emitPlainStep},
  {"avx512-i64",      "avx512f", {i64, i64, i64},  12, 16,  16,   1,     emitPlainStep},

  {"avx-f32-fma",     "fma",     {f32, f32, f32},   6, 16,  16,   1,     emitFusedStep},
  {"avx-f64-fma",     "fma",     {f64, f64, f64},   6,  8,   8,   1,     emitFusedStep},
  {"avx-f32",         "avx",     {f32, f32, f32},   6, 16,  16,   1,     emitPlainStep},
  {"avx-f64",         "avx",     {f64, f64, f64},   6,  8,   8,   1,     emitPlainStep},
  {"avx-i16-i8",      "avx",     {i16, i8,  i32},   6, 16,  16,   2,     emitPairStep},
  {"avx-i16",         "avx",     {i16, i16, i32},   6, 16,  16,   2,     emitPairStep},
  {"avx-i32",         "avx",     {i32, i32, i32},   6, 16,  16,   1,     emitPlainStep},
  {"avx-i64",         "avx",     {i64, i64, i64},   6,  8,   8,   1,     emitPlainStep},

  {"sse-f32",         "",        {f32, f32, f32},   6,  8,  16,   1,     emitPlainStep},
  {"sse-f64",         "",        {f64, f64, f64},   6,  4,   8,   1,     emitPlainStep},
  {"sse-i16-i8",      "",        {i16, i8,  i32},   6,  8,  16,   2,     emitPairStep},
  {"sse-i16",         "",        {i16, i16, i32},   6,  8,  16,   2,     emitPairStep},
  {"sse-i32",         "",        {i32, i32, i32},   6,  8,  16,   1,     emitPlainStep},
  {"sse-i64",         "",        {i64, i64, i64},   6,  4,   8,   1,     emitPlainStep},
};

static constexpr MicroKernel aarch64[] = {
  {"neon-f32-fma",    "",        {f32, f32, f32},   6, 16,  16,   1,     emitFusedStep},
  {"neon-f64-fma",    "",        {f64, f64, f64},   6,  8,   8,   1,     emitFusedStep},
  {"neon-f32",        "",        {f32, f32, f32},   6, 16,  16,   1,     emitPlainStep},
  {"neon-f64",        "",        {f64, f64, f64},   6,  8,   8,   1,     emitPlainStep},
  {"neon-i16-i8",     "",        {i16, i8,  i32},   6, 16,  16,   2,     emitPairStep},
  {"neon-i16",        "",        {i16, i16, i32},   6, 16,  16,   2,     emitPairStep},
  {"neon-i32",        "",        {i32, i32, i32},   6, 16,  16,   1,     emitPlainStep},
  {"neon-i64",        "",        {i64, i64, i64},   6,  8,   8,   1,     emitPlainStep},
};

static constexpr MicroKernel wasm[] = {
  {"relaxed-f32-fma", "relaxed-simd", {f32, f32, f32}, 6, 8, 16,  1,     emitFusedStep},
  {"relaxed-f64-fma", "relaxed-simd", {f64, f64, f64}, 6, 4,  8,  1,     emitFusedStep},
  {"wasm-f32",        "",        {f32, f32, f32},   6,  8,  16,   1,     emitPlainStep},
  {"wasm-f64",        "",        {f64, f64, f64},   6,  4,   8,   1,     emitPlainStep},
  {"wasm-i16-i8",     "",        {i16, i8,  i32},   6,  8,  16,   2,     emitPairStep},
  {"wasm-i16",        "",        {i16, i16, i32},   6,  8,  16,   2,     emitPairStep},
  {"wasm-i32",        "",        {i32, i32, i32},   6,  8,  16,   1,     emitPlainStep},
  {"wasm-i64",        "",        {i64, i64, i64},   6,  4,   8,   1,     emitPlainStep},
};
// clang-format on

ArrayRef<MicroKernel> tensorc::getX86MicroKernels() { return x86; }
ArrayRef<MicroKernel> tensorc::getAArch64MicroKernels() { return aarch64; }
ArrayRef<MicroKernel> tensorc::getWasmMicroKernels() { return wasm; }
