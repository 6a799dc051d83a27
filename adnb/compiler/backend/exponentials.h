/* exp, tanh and sech2 on vectors, for machines with fused multiply-adds. Unlike libmvec's they spill no registers,
   and have no slow path for the large negative arguments of a softmax. Each takes one vector or two, in place: a step
   has to wait for the one before, and the CPU cannot look far enough ahead to find the other vector's by itself. */
#define INLINE static inline __attribute__((always_inline))
#define STEP(...) { enum { p }; __VA_ARGS__; } if (count > 1) { enum { p = 1 }; __VA_ARGS__; }
#define ON_ONE_VECTOR(function, wide, x) ({ wide one[2] = {x}; function(1, one); one[0]; })
#define ON_ONE_LANE(function, wide, x) ON_ONE_VECTOR(function, wide, (x) - (wide){0})[0]
