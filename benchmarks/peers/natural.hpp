// What the C++ of every natural program starts with. The clang in enzyme-ad has no libc headers.
extern "C" {
double exp(double), expm1(double), log(double), log1p(double), lgamma(double), sqrt(double), pow(double, double);
double sin(double), cos(double), tan(double), asin(double), acos(double), atan(double), atan2(double, double);
double sinh(double), cosh(double), tanh(double), floor(double), fabs(double);
void* calloc(unsigned long, unsigned long);
void free(void*);
}

extern int enzyme_dup, enzyme_const;
template <class... T> void __enzyme_autodiff(void*, T...);

// Enzyme adds to a gradient, so each must start at zero.
template <class T> static double* zeroed(T& out) { __builtin_memset(&out, 0, sizeof out); return (double*)&out; }

// These hide a size or a setting, so that LLVM knows no more of it than adnb does.
static long opaque(volatile long n) { return n; }
static double opaque_real(volatile double x) { return x; }

#define UNROLL _Pragma("unroll")
#define LENGTH(a) opaque(sizeof(a) / sizeof(a[0]))
#define DUP(a) enzyme_dup, (const double*)&a, zeroed(d_##a)
#define CONST(a) enzyme_const, (const double*)&a
typedef const double* __restrict In;
