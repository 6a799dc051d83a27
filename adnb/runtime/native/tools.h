/* What `find_nan` and `profile` reach through cffi, which reads this file too. Only one tool may run at a time. */
void *adnb_tools_address(void);

/* The making of a NaN or an infinity: see nans.c. */
typedef struct {
    const char *site;
    double result, operands[8];
    int count, depth;
    struct {
        const char *site;
        int64_t index, variable;
    } scopes[64];
} adnb_event;

/* Starts to number events from 0. Tags will hold the digit at `shift`, and the event `wanted` will be described. */
adnb_event *adnb_watch_events(int shift, int64_t wanted);
int64_t adnb_event_count(void);

/* See profiler.c. A sample is `width` words: a depth, and then that many sites. */
int adnb_take_samples(const char **samples, int room, int width, volatile int *is_done);
const char *adnb_take_probe(int64_t *iterations, int64_t *bytes, int *threads);
