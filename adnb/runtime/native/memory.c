/* Memory from the system, for blocks and tapes, counted against the process's limit.
   The limit is ours because the kernel overcommits: it grants almost any amount, and kills the process on use. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MAPPED_FROM MEGABYTE
#define HUGE_PAGES_FROM (4 * MEGABYTE)
#define MEASURE_EVERY (32 * MEGABYTE)

static atomic_size_t held;

size_t adnb_held_bytes(void) { return held; }

static bool try_to_reserve(size_t bytes) {
    size_t allowed = settings.memory_limit - settings.memory_limit / 16;
    if (bytes > allowed) return false;
    size_t before = atomic_fetch_add(&held, bytes), after = before + bytes;
    /* The rest of the process counts too, but is measured only now and then, because that takes microseconds. */
    bool measure = before / MEASURE_EVERY != after / MEASURE_EVERY;
    if (after <= allowed && (!measure || resident_bytes() + bytes <= allowed)) return true;
    held -= bytes;
    return false;
}

static bool reserve(size_t bytes) {
    if (try_to_reserve(bytes)) return true;
    empty_cache();
    return try_to_reserve(bytes);
}

/* Finishes a mapping for which `reserved` bytes were reserved. */
static void *mapped(void *memory, size_t bytes, size_t reserved) {
    if (memory == MAP_FAILED) {
        held -= reserved;
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    if (bytes >= HUGE_PAGES_FROM) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

bool comes_zeroed(size_t bytes) { return bytes >= MAPPED_FROM; }

/* Memory that is aligned to a cache line, or NULL. */
void *obtain(size_t bytes) {
    if (!reserve(bytes)) return NULL;
    if (bytes >= MAPPED_FROM)
        return mapped(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes, bytes);
    void *memory;
    if (posix_memalign(&memory, CACHE_LINE, bytes) == 0) return memory;
    held -= bytes;
    return NULL;
}

/* As `realloc`. Moving a mapping copies nothing, and never needs the old size and the new at once. */
void *enlarge(void *memory, size_t bytes, size_t new_bytes) {
#ifdef __linux__
    if (bytes >= MAPPED_FROM) {
        if (!reserve(new_bytes - bytes)) return NULL;
        return mapped(mremap(memory, bytes, new_bytes, MREMAP_MAYMOVE), new_bytes, new_bytes - bytes);
    }
#endif
    void *larger = obtain(new_bytes);
    if (!larger) return NULL;
    memcpy(larger, memory, bytes);
    surrender(memory, bytes);
    return larger;
}

void surrender(void *memory, size_t bytes) {
    if (bytes >= MAPPED_FROM)
        munmap(memory, bytes);
    else
        free(memory);
    held -= bytes;
}
