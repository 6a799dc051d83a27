// The clang in enzyme-ad has no libc headers.
extern "C" {
double exp(double), log(double), sqrt(double), tanh(double);
void *calloc(unsigned long, unsigned long);
void free(void *);
}

static inline double max(double a, double b) { return a < b ? b : a; }
static inline double min(double a, double b) { return b < a ? b : a; }

extern int enzyme_dup, enzyme_const;
template <class... T> void __enzyme_autodiff(void *, T...);
