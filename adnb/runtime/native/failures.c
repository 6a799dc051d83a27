/* Errors: a failure is noted on its thread, which then jumps back to the nearest `attempt`. */
#include "runtime.h"

#include <string.h>

/* The string that follows `key` in a site, or "". Quotes in a text are escaped, so a message cannot match a key. */
static const char *field(const char *site, const char *key) {
    const char *found = strstr(site, key);
    found = found ? strchr(found + strlen(key), '"') : NULL;
    return found ? found + 1 : "";
}

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

int count_values(const char *site) { return strcspn(field(site, "\"values\":"), "\""); }

/* Runs a task. If it fails, its arena and tapes are reset. Its blocks are freed at the end of the call. */
outcome attempt(runner *r, task *run, void *argument) {
    jmp_buf handler, *outer = r->handler;
    char *arena = r->public.arena;
    tape *open = r->open_tape;
    r->handler = &handler;
    /* Unlike `setjmp` on some systems, this does not ask the kernel for the signal mask. */
    if (_setjmp(handler)) {
        r->handler = outer;
        r->public.arena = arena;
        r->open_tape = open;
        return r->failure.outcome;
    }
    run(r, argument);
    r->handler = outer;
    return SUCCEEDED;
}

void unwind(runner *r, outcome why) {
    r->failure.outcome = why;
    _longjmp(*r->handler, 1);
}

void fail(adnb_thread *t, const char *site, const adnb_word *values) {
    runner *r = runner_of(t);
    int count = count_values(site);
    r->failure.site = site;
    r->failure.count = count < MOST_VALUES ? count : MOST_VALUES;
    for (int k = 0; k < r->failure.count; k++) r->failure.values[k] = values[k];
    const char *error = field(site, "\"error\":");
    unwind(r, starts_with(error, "RecursionError") || starts_with(error, "MemoryError") ? EXHAUSTED : FAILED);
}

void fail_again(adnb_thread *t) { unwind(runner_of(t), FAILED); }

outcome note_lack_of_memory(runner *r, const char *site, double bytes) {
    r->failure.site = site;
    r->failure.count = 1;
    r->failure.values[0].f = bytes;
    return r->failure.outcome = OUT_OF_MEMORY;
}

void fail_for_memory(runner *r, const char *site, double bytes) { unwind(r, note_lack_of_memory(r, site, bytes)); }
