/* What builds for a tool are written in, besides prelude.h. */

/* Another thread samples the stack of scopes, so no write to it may be left out. */
#define SCOPE(depth) ((volatile adnb_scope *)t->scopes)[min_int(depth, ADNB_SCOPES - 1)]
#define DEPTH (*(volatile i64 *)&t->depth)
#define INNERMOST SCOPE(t->depth - 1)

#define COUNTS(tools, probe) (RARELY(!(probe)->counts) ? (tools)->enlist(t, probe) : (probe)->counts)[t->number]

/* The code for `find_nan` is long and is not optimised, so the rare cases are functions. */
static inline int mark_of(f64 x) {
    return ((union { f64 number; __UINT64_TYPE__ bits; }){x}).bits >> ADNB_MARK_SHIFT & ADNB_MARK_MASK;
}

static inline b8 is_untagged(f64 x) { return mark_of(x) < ADNB_MARK_NAN || mark_of(x) > ADNB_MARK_MINUS_INFINITY; }

static inline f64 untagged(f64 x) {
    return mark_of(x) == ADNB_MARK_INFINITY ? __builtin_inf() : mark_of(x) == ADNB_MARK_MINUS_INFINITY ? -__builtin_inf() : x;
}

#define IS_NOT_FINITE(x) (x - x != 0)
#define UNTAG(x) if (x != x) x = untagged(x)
