/* Linear algebra in plain loops, at both widths. */
#if defined(__GNUC__) && !defined(__clang__)
/* These loops are short and strided: testing whether vectors would do costs more than they save. */
#pragma GCC optimize("no-tree-loop-vectorize", "no-version-loops-for-strides")
#endif
#include "algebra.h"

#include <tgmath.h>

#define AT(m, i, j) ((real *)(m).data)[(i) * (m).down + (j) * (m).across]

#define real float
#define NAMED(name) name##_32
#include "loops.h"
#undef real
#undef NAMED

#define real double
#define NAMED(name) name##_64
#include "loops.h"
