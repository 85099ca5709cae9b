// The C entries of the routines that `tensorc.matrix` names, for matrices that are large or sized
// at run time. This file becomes bitcode, from which the compiler takes what a model calls.

#include "Factorize.h"

using namespace tensorc;

#define TENSORC_ROUTINE_OF(name, type, suffix, ...)                                                \
  extern "C" void tensorc_matrix_##name##_##suffix(const tensorc_matrix_problem *problem,          \
                                                   void *memory, void *a, void *b, void *c,        \
                                                   void *d, void *e) {                             \
    Workspace workspace(memory, static_cast<size_t>(problem->workspace_bytes));                    \
    __VA_ARGS__(Operands<type>{*problem, {a, b, c, d, e}});                                        \
  }
#define TENSORC_ROUTINE(name, ...)                                                                 \
  TENSORC_ROUTINE_OF(name, float, f32, __VA_ARGS__)                                                \
  TENSORC_ROUTINE_OF(name, double, f64, __VA_ARGS__)

TENSORC_ROUTINE(lu, lu)
TENSORC_ROUTINE(lu_solve, luSolve)
TENSORC_ROUTINE(cholesky, cholesky)
TENSORC_ROUTINE(solve_lower, triangularSolve<Eigen::Lower>)
TENSORC_ROUTINE(solve_upper, triangularSolve<Eigen::Upper>)
TENSORC_ROUTINE(qr, qr)
TENSORC_ROUTINE(svd, svd)
TENSORC_ROUTINE(svdvals, svdvals)
TENSORC_ROUTINE(eigh, eigh)
TENSORC_ROUTINE(factorize, factorize)
TENSORC_ROUTINE(factorized_solve, factorizedSolve)

/// Without exceptions, this is how Eigen gives up when the system refuses it memory beyond the
/// workspace. It keeps the C++ runtime out of the library.
void *operator new(size_t) { __builtin_trap(); }
