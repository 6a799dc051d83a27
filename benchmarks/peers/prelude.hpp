// The clang in enzyme-ad has no libc headers. `real` is the program's float.
#pragma clang diagnostic ignored "-Wparentheses-equality"
extern "C" {
void *calloc(unsigned long, unsigned long);
void free(void *);
}

namespace loma {
#define OF_ONE_NUMBER(name, builtin) \
    static inline float name(float x) { return __builtin_##builtin##f(x); } \
    static inline double name(double x) { return __builtin_##builtin(x); }
OF_ONE_NUMBER(abs, fabs)
OF_ONE_NUMBER(cos, cos)
OF_ONE_NUMBER(cosh, cosh)
OF_ONE_NUMBER(exp, exp)
OF_ONE_NUMBER(log, log)
OF_ONE_NUMBER(log1p, log1p)
OF_ONE_NUMBER(sin, sin)
OF_ONE_NUMBER(sqrt, sqrt)
OF_ONE_NUMBER(tanh, tanh)

static inline real max(real a, real b) { return a < b ? b : a; }
static inline real min(real a, real b) { return b < a ? b : a; }
static inline long max(long a, long b) { return a < b ? b : a; }
static inline long min(long a, long b) { return b < a ? b : a; }
static inline double pow(double x, double y) { return __builtin_pow(x, y); }
static inline real square_of(real x) { return x * x; }
}

extern int enzyme_dup, enzyme_const;
template <class... T> void __enzyme_autodiff(void *, T...);
