// A register tile is two vectors wide, or four of NEON's. With AVX-512's 32 registers, the wide
// tiles (-w) take four too. A tile's rows take the registers that are left after a row of B and an
// element of A, but are at most six, since each needs an address. tests/e2e/test_micro_kernels.py
// checks the instructions of each.

#include "compiler/Target/MicroKernel.h"
#include "compiler/Target/Steps.h"

using namespace tensorc;

using Element = MicroKernel::Element;
static constexpr Element f32{Element::Float, 32}, f64{Element::Float, 64};
static constexpr Element f16{Element::Float, 16}, bf16{Element::BFloat, 16};
static constexpr Element i8{Element::Signed, 8}, i16{Element::Signed, 16};
static constexpr Element i32{Element::Signed, 32}, i64{Element::Signed, 64};
static constexpr Element u4{Element::Unsigned, 4}, u8{Element::Unsigned, 8};

// clang-format off
static constexpr MicroKernel x86[] = {
  // Name                Feature        A     B     C      Tile    Panel  Group  Step         Groups  Speed
  {"avx512bf16-bf16-w",  "avx512bf16", {bf16, bf16, f32},   6, 64,  64,   2,  emitX86DotStep},
  {"avx512bf16-bf16",    "avx512bf16", {bf16, bf16, f32},   6, 32,  32,   2,  emitX86DotStep},
  {"avx512vnni-u8-i8-w", "avx512vnni", {u8,   i8,   i32},   6, 64,  64,   4,  emitX86DotStep,   1,    2},
  {"avx512vnni-u8-i8",   "avx512vnni", {u8,   i8,   i32},   6, 32,  32,   4,  emitX86DotStep,   1,    2},
  {"avx512vnni-i8-u8",   "avx512vnni", {i8,   u8,   i32},   6, 32,  32,   4,  emitX86DotStep,   1,    2},
  {"avx512vnni-i8-u4",   "avx512vnni", {i8,   u4,   i32},   6, 32,  32,   8,  emitX86DotStep,   1,    2},
  {"avx512-u8-i8-x2",    "avx512bw",   {u8,   i8,   i32},   6, 32,  32,   4,  emitByteStep,     2,    1.5},
  {"avx512-u8-i8",       "avx512bw",   {u8,   i8,   i32},   6, 32,  32,   4,  emitByteStep,     1,    1.25},
  {"avx512-i8-u4",       "avx512bw",   {i8,   u4,   i32},   6, 32,  32,   8,  emitByteStep,     4,    1.5},

  {"avxvnni-u8-i8",      "avxvnni",    {u8,   i8,   i32},   6, 16,  16,   4,  emitX86DotStep,   1,    2},
  {"avxvnni-i8-u8",      "avxvnni",    {i8,   u8,   i32},   6, 16,  16,   4,  emitX86DotStep,   1,    2},
  {"avxvnni-i8-u4",      "avxvnni",    {i8,   u4,   i32},   4, 16,  16,   8,  emitX86DotStep,   1,    2},
  {"avx-u8-i8-x2",       "avx2",       {u8,   i8,   i32},   3, 16,  16,   4,  emitByteStep,     2,    1.5},
  {"avx-u8-i8",          "avx2",       {u8,   i8,   i32},   4, 16,  16,   4,  emitByteStep,     1,    1.25},
  {"avx-i8-u4",          "avx2",       {i8,   u4,   i32},   4, 16,  16,   8,  emitByteStep,     4,    1.5},

  // Name             Feature     A    B    C      Tile    Panel  Group  Step
  {"avx512-f32-cross","avx512f", {f32, f32, f32},   6, 32,  32,   1,     emitCrossedStep, 3},
  {"avx512-f32-fma-w","avx512f", {f32, f32, f32},   6, 64,  64,   1,     emitFusedStep},
  {"avx512-f32-fma",  "avx512f", {f32, f32, f32},   6, 32,  32,   1,     emitFusedStep},
  {"avx512-f64-fma",  "avx512f", {f64, f64, f64},   6, 16,  16,   1,     emitFusedStep},
  {"avx512-i16-i8",   "avx512f", {i16, i8,  i32},   6, 32,  32,   2,     emitPairStep},
  {"avx512-i16",      "avx512f", {i16, i16, i32},   6, 32,  32,   2,     emitPairStep},
  {"avx512-i32",      "avx512f", {i32, i32, i32},   6, 32,  32,   1,     emitPlainStep},
  {"avx512-i64",      "avx512f", {i64, i64, i64},   6, 16,  16,   1,     emitPlainStep},

  {"avx-f32-fma",     "fma",     {f32, f32, f32},   6, 16,  16,   1,     emitFusedStep},
  {"avx-f64-fma",     "fma",     {f64, f64, f64},   6,  8,   8,   1,     emitFusedStep},
  {"avx-f32",         "avx",     {f32, f32, f32},   6, 16,  16,   1,     emitPlainStep},
  {"avx-f64",         "avx",     {f64, f64, f64},   6,  8,   8,   1,     emitPlainStep},
  {"avx-i16-i8",      "avx",     {i16, i8,  i32},   5, 16,  16,   2,     emitPairStep},
  {"avx-i16",         "avx",     {i16, i16, i32},   5, 16,  16,   2,     emitPairStep},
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
  {"bf16-bf16",          "bf16",       {bf16, bf16, f32},   6, 16,  16,   2,  emitArmDotStep},
  {"fp16fml-f16",        "fp16fml",    {f16,  f16,  f32},   6, 16,  16,   1,  emitArmHalfStep},
  {"i8mm-i8-i8",         "i8mm",       {i8,   i8,   i32},   4, 16,  16,   8,  emitArmMatrixStep, 1,   6},
  {"dotprod-i8-i8",      "dotprod",    {i8,   i8,   i32},   6, 16,  16,   4,  emitArmDotStep,   1,    4},
  {"dotprod-i8-u4",      "dotprod",    {i8,   u4,   i32},   4, 16,  16,   8,  emitArmDotStep,   1,    4},

  {"neon-f32-fma",    "",        {f32, f32, f32},   6, 16,  16,   1,     emitArmFusedStep},
  {"neon-f64-fma",    "",        {f64, f64, f64},   6,  8,   8,   1,     emitArmFusedStep},
  {"neon-f32",        "",        {f32, f32, f32},   6, 16,  16,   1,     emitPlainStep},
  {"neon-f64",        "",        {f64, f64, f64},   6,  8,   8,   1,     emitPlainStep},
  {"neon-i16-i8",     "",        {i16, i8,  i32},   6, 16,  16,   2,     emitPairStep},
  {"neon-i16",        "",        {i16, i16, i32},   6, 16,  16,   2,     emitPairStep},
  {"neon-i32",        "",        {i32, i32, i32},   6, 16,  16,   1,     emitPlainStep},
  {"neon-i64",        "",        {i64, i64, i64},   6,  8,   8,   1,     emitPlainStep},
};

// V8 holds an element of A for every row at once, which leaves x86's registers room for four rows.
static constexpr MicroKernel wasm[] = {
  {"relaxed-f32-fma", "relaxed-simd", {f32, f32, f32}, 4, 8, 16,  1,     emitFusedStep},
  {"relaxed-f64-fma", "relaxed-simd", {f64, f64, f64}, 4, 4,  8,  1,     emitFusedStep},
  {"wasm-f32",        "",        {f32, f32, f32},   4,  8,  16,   1,     emitPlainStep},
  {"wasm-f64",        "",        {f64, f64, f64},   4,  4,   8,   1,     emitPlainStep},
  {"wasm-i16-i8",     "",        {i16, i8,  i32},   4,  8,  16,   2,     emitWasmDotStep},
  {"wasm-i16",        "",        {i16, i16, i32},   4,  8,  16,   2,     emitWasmDotStep},
  {"wasm-i32",        "",        {i32, i32, i32},   4,  8,  16,   1,     emitPlainStep},
  {"wasm-i64",        "",        {i64, i64, i64},   4,  4,   8,   1,     emitPlainStep},
};
// clang-format on

ArrayRef<MicroKernel> tensorc::getX86MicroKernels() { return x86; }
ArrayRef<MicroKernel> tensorc::getAArch64MicroKernels() { return aarch64; }
ArrayRef<MicroKernel> tensorc::getWasmMicroKernels() { return wasm; }
