/* SIMD vectors. A mask has all bits set in the lanes that are on. `wide64` and `wide32` fill a register of VECTOR_BYTES.
   The macros that end in 64 or 32 take those types, and use intrinsics for what C has no operator for. */
#define VECTOR(element, lanes) element __attribute__((vector_size(lanes * sizeof(element)), aligned(1)))
typedef VECTOR(f64, VECTOR_BYTES / 8) wide64;
typedef VECTOR(f32, VECTOR_BYTES / 4) wide32;
typedef VECTOR(long long, VECTOR_BYTES / 8) mask64;
typedef VECTOR(int, VECTOR_BYTES / 4) mask32;

#define CONVERT __builtin_convertvector
#define BITS(x) __typeof__((x) == (x))
#define KEEP(mask, x) ((__typeof__(x))((mask) & (BITS(x))(x)))
#define PICK(mask, x, y) ((__typeof__(x))(((mask) & (BITS(x))(x)) | (~(mask) & (BITS(x))(y))))
#ifdef __clang__
#define SHUFFLE(x, y, ints, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define SHUFFLE(x, y, ints, ...) __builtin_shuffle(x, y, (ints){__VA_ARGS__})
#endif
#define EACH_LANE(count) _Pragma("GCC unroll 16") for (int l = 0; l < count; l++)
#define EACH(x, expression) ({ \
    __typeof__(x) each; \
    EACH_LANE(sizeof(x) / sizeof((x)[0])) each[l] = expression; \
    each; })

#define select_lanes(mask, x, y) PICK(CONVERT(mask, BITS(x)), x, y)
#define keep_lanes(mask, x) KEEP(CONVERT(mask, BITS(x)), x)
#define FACTOR(x, other) KEEP((other) != 0, x)
#define chain_lanes(x, y) (FACTOR(x, y) * FACTOR(y, x))
#define min_lanes(x, y) PICK(((y) < (x)) | ((y) != (y)), y, x)
#define max_lanes(x, y) PICK(((y) > (x)) | ((y) != (y)), y, x)
#define abs_lanes(x) PICK((BITS(x))(x) < 0, -(x), x)
#define square_lanes square_float
#define sign_lanes(x) PICK((x) != (x), x, CONVERT(((x) < 0) - ((x) > 0), __typeof__(x)))
#define inverse_power_lanes inverse_power_float
#define half_power_lanes half_power_float
#define radicand_lanes(x) PICK((x) == -__builtin_inff(), -(x), (x) + 0)
#define out_of_range_lanes out_of_range_float
#define matters_lanes(x) ((x) != 0)
#define not_lanes(x) (~(x))
#define likely_lanes(x) (x)
#define wrap_index_lanes(x, y) ((x) + (((x) < 0) & (y)))
#define within_lanes(x, y) (((x) >= 0) & ((x) < (y)))

/* <immintrin.h> takes longer to compile than most functions, so these call the built-ins behind it. Compilers do not
   promise to keep those, so each group is used only if it is there, and has a portable form below. */
#ifdef __has_builtin
#define HAS(name) __has_builtin(__builtin_##name)
#else
#define HAS(name) 1 /* gcc before 10 cannot be asked, but has them all. */
#endif

#if VECTOR_BYTES == 32 && defined __AVX2__ && defined __FMA__
#if HAS(ia32_vfmaddpd256) && HAS(ia32_vfmaddps256)
#define fma64 __builtin_ia32_vfmaddpd256
#define fma32 __builtin_ia32_vfmaddps256
#endif
#if HAS(ia32_minpd256) && HAS(ia32_minps256) && HAS(ia32_maxpd256) && HAS(ia32_maxps256)
#define least64 __builtin_ia32_minpd256
#define least32 __builtin_ia32_minps256
#define greatest64 __builtin_ia32_maxpd256
#define greatest32 __builtin_ia32_maxps256
#endif
#if HAS(ia32_sqrtpd256) && HAS(ia32_sqrtps256)
#define sqrt64 __builtin_ia32_sqrtpd256
#define sqrt32 __builtin_ia32_sqrtps256
#endif
#if HAS(ia32_roundpd256) && HAS(ia32_roundps256)
#define floor64(x) __builtin_ia32_roundpd256(x, 9)
#define floor32(x) __builtin_ia32_roundps256(x, 9)
#define ceil64(x) __builtin_ia32_roundpd256(x, 10)
#define ceil32(x) __builtin_ia32_roundps256(x, 10)
#endif
/* AVX2 cannot convert int64 to double. Each 32-bit half becomes a double exactly, so only their sum is rounded. */
#define float_from_int(x) ( \
    (wide64)((VECTOR(unsigned long long, 4))(x) >> 32 ^ 0x4530000080000000) - 0x1.00000801p84 + \
    (wide64)((x) & 0xffffffff | 0x4330000000000000))
#if HAS(ia32_movmskps256) && HAS(ia32_maskloadpd256) && HAS(ia32_maskloadps256) && HAS(ia32_maskstorepd256) && \
    HAS(ia32_maskstoreps256)
#define ANY(mask) __builtin_ia32_movmskps256((wide32)(mask))
#define load64(p, mask) __builtin_ia32_maskloadpd256((void *)(p), (mask64)(mask))
#define load32(p, mask) __builtin_ia32_maskloadps256((void *)(p), (mask32)(mask))
/* A full mask gets a plain store, because on AMD a masked one is ten times slower and stalls later loads. */
#define UNLESS_FULL(p, mask, x) if (ANY(mask) == 255) *(wide32 *)(p) = (wide32)(x); else
#define store64(p, mask, x) UNLESS_FULL(p, mask, x) __builtin_ia32_maskstorepd256((void *)(p), (mask64)(mask), (wide64)(x))
#define store32(p, mask, x) UNLESS_FULL(p, mask, x) __builtin_ia32_maskstoreps256((void *)(p), (mask32)(mask), (wide32)(x))
#endif

#elif VECTOR_BYTES == 64 && defined __AVX512DQ__
#if HAS(ia32_vfmaddpd512_mask) && HAS(ia32_vfmaddps512_mask)
#define fma64(x, y, z) __builtin_ia32_vfmaddpd512_mask(x, y, z, -1, 4)
#define fma32(x, y, z) __builtin_ia32_vfmaddps512_mask(x, y, z, -1, 4)
#endif
#if HAS(ia32_cvttpd2qq512_mask)
/* Where no int holds the float, the instruction gives the smallest, as `cast` does. */
#define int_from_float(x) __builtin_ia32_cvttpd2qq512_mask(x, (mask64){0}, -1, 4)
#endif
#if HAS(ia32_cvtq2mask512) && HAS(ia32_cvtd2mask512) && HAS(ia32_loadupd512_mask) && HAS(ia32_loadups512_mask) && \
    HAS(ia32_storeupd512_mask) && HAS(ia32_storeups512_mask)
#define ON64(mask) __builtin_ia32_cvtq2mask512((mask64)(mask))
#define ON32(mask) __builtin_ia32_cvtd2mask512((mask32)(mask))
#define ANY(mask) ON32(mask)
#define load64(p, mask) __builtin_ia32_loadupd512_mask((void *)(p), (wide64){0}, ON64(mask))
#define load32(p, mask) __builtin_ia32_loadups512_mask((void *)(p), (wide32){0}, ON32(mask))
#define store64(p, mask, x) __builtin_ia32_storeupd512_mask((void *)(p), (wide64)(x), ON64(mask))
#define store32(p, mask, x) __builtin_ia32_storeups512_mask((void *)(p), (wide32)(x), ON32(mask))
#endif
#if HAS(ia32_rndscalepd_mask) && HAS(ia32_rndscaleps_mask)
#define floor64(x) __builtin_ia32_rndscalepd_mask(x, 9, x, -1, 4)
#define floor32(x) __builtin_ia32_rndscaleps_mask(x, 9, x, -1, 4)
#define ceil64(x) __builtin_ia32_rndscalepd_mask(x, 10, x, -1, 4)
#define ceil32(x) __builtin_ia32_rndscaleps_mask(x, 10, x, -1, 4)
#endif
/* This is inline assembly because gcc and clang name the built-in differently. */
#define ROOT(instruction, x) ({ __typeof__(x) root; __asm__(instruction " %1, %0" : "=v"(root) : "v"(x)); root; })
#define sqrt64(x) ROOT("vsqrtpd", x)
#define sqrt32(x) ROOT("vsqrtps", x)
#endif

/* clang 22 has replaced some of those with built-ins for any vector. */
#if !defined fma64 && defined __clang__ && HAS(elementwise_fma)
#define fma64 __builtin_elementwise_fma
#define fma32 __builtin_elementwise_fma
#endif
#if !defined sqrt64 && defined __clang__ && HAS(elementwise_sqrt)
#define sqrt64 __builtin_elementwise_sqrt
#define sqrt32 __builtin_elementwise_sqrt
#endif

#ifndef fma64
#define fma64(x, y, z) EACH(x, __builtin_fma((x)[l], (y)[l], (z)[l]))
#define fma32(x, y, z) EACH(x, __builtin_fmaf((x)[l], (y)[l], (z)[l]))
#endif
#ifndef ANY
#define ANY(mask) ({ i64 any = 0; EACH_LANE(VECTOR_BYTES / 8) any |= ((mask64)(mask))[l]; any; })
#define load64(p, mask) EACH((wide64){0}, (mask)[l] ? ((f64 *)(p))[l] : 0)
#define load32(p, mask) EACH((wide32){0}, (mask)[l] ? ((f32 *)(p))[l] : 0)
#define STORE(p, mask, x) EACH_LANE(sizeof(x) / sizeof((x)[0])) if ((mask)[l]) (p)[l] = (x)[l]
#define store64 STORE
#define store32 STORE
#endif
#ifndef sqrt64
#define sqrt64(x) EACH(x, __builtin_sqrt((x)[l]))
#define sqrt32(x) EACH(x, __builtin_sqrtf((x)[l]))
#endif
#ifndef floor64
#define floor64(x) EACH(x, __builtin_floor((x)[l]))
#define floor32(x) EACH(x, __builtin_floorf((x)[l]))
#define ceil64(x) EACH(x, __builtin_ceil((x)[l]))
#define ceil32(x) EACH(x, __builtin_ceilf((x)[l]))
#endif

/* Masked accesses to elements of another size than the mask's. All lanes are on but at the end of a loop. */
#define LOAD_SOME(type, p, mask) (RARELY(ANY(~(mask))) ? EACH((type){0}, (mask)[l] ? (p)[l] : 0) : *(type *)(p))
#define STORE_SOME(type, p, mask, x) { \
    type some = x; \
    if (!ANY(~(mask))) *(type *)(p) = some; \
    else EACH_LANE(sizeof(some) / sizeof(some[0])) if ((mask)[l]) (p)[l] = some[l]; }

#ifndef float_from_int
#define float_from_int(x) CONVERT(x, wide64)
#endif
#ifndef int_from_float
#define int_from_float(x) EACH((mask64){0}, truncate_i64((x)[l]))
#endif

/* These give y if the two are equal, or either is NaN. */
#ifndef least64
#define least64(x, y) PICK((x) < (y), x, y)
#define least32 least64
#define greatest64(x, y) PICK((x) > (y), x, y)
#define greatest32 greatest64
#endif
/* A minimum or maximum that passes a NaN on. Where y is NaN the comparison sets every bit, which is a NaN too.
   This puts only two fast instructions on the critical path of a loop that carries x. */
#define EXTREME(pick, x, y) ((__typeof__(x))((BITS(x))pick(y, x) | ((y) != (y))))

/* One half of a vector that is twice a register wide, as int64 indices are in a loop over float32.
   Comparisons use the halves, because gcc would compare the whole vector lane by lane. */
#define HALF(type, x, which) ((union { __typeof__(x) whole; type half[2]; }){x}).half[which]
