/* Products on vector registers, for each width of float and of register. BLAS first copies both operands, which takes
   a thin or mid-sized product as long as its arithmetic. These read the left operand where it lies. */
#include "algebra.h"

#ifdef __x86_64__
#include <string.h>

#define AT(m, i, j) ((real *)(m).data)[(i) * (m).down + (j) * (m).across]
#define INLINE static inline __attribute__((always_inline, target(FEATURES)))
#define ROUTINE static __attribute__((target(FEATURES)))
#define UNROLLED _Pragma("GCC unroll 8")

/* The rows of a tile; the rows of a matrix that meet a vector together; and the rows of `a` that stay in the cache. */
enum { HEIGHT = 6, TOGETHER = 4, BAND = 64 * HEIGHT };
/* Of the part of `b` that is copied to stay in the first cache. */
enum { PANEL_BYTES = 24 * KILOBYTE };

static adnb_int least(adnb_int x, adnb_int y) { return x < y ? x : y; }

#define FEATURES "avx512f,fma"
#define BYTES 64
#define WIDTH 4
#define real float
#define NAMED(name) name##_512_32
#include "tiles.h"
#define real double
#define NAMED(name) name##_512_64
#include "tiles.h"
#undef FEATURES
#undef BYTES
#undef WIDTH

#define FEATURES "avx2,fma"
#define BYTES 32
#define WIDTH 2
#define real float
#define NAMED(name) name##_256_32
#include "tiles.h"
#define real double
#define NAMED(name) name##_256_64
#include "tiles.h"

bool multiply_by_tiles(const product *p) {
    bool is_wide = p->c.bytes == sizeof(double);
    if (settings.vector_bytes == 64) return is_wide ? multiply_512_64(p) : multiply_512_32(p);
    return settings.vector_bytes == 32 && (is_wide ? multiply_256_64(p) : multiply_256_32(p));
}
#else
bool multiply_by_tiles(const product *p) { return (void)p, false; }
#endif
