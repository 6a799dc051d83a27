/* What the machine and the environment allow: threads and memory. */
#include "runtime.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Waking a worker costs the caller a few microseconds, so less work than this is not worth sharing. */
#define DEFAULT_THREAD_WORK 20000.0

machine_settings settings;
static bool known;

static double least(double a, double b) { return a < b ? a : b; }

/* The number that a variable starts with. OMP_NUM_THREADS may be a list. */
static double from_environment(const char *name, double lowest, double otherwise) {
    const char *text = getenv(name);
    if (!text) return otherwise;
    char *end;
    double value = strtod(text, &end);
    return end != text && value >= lowest ? value : otherwise;
}

#ifdef __linux__
enum { PATH_BYTES = 4096 };
#define UNLIMITED 1e30

/* The `position`th number in a cgroup's file. "max" and -1 both say that there is no limit. */
static double cgroup_number(const char *folder, const char *name, int position) {
    char path[2 * PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return UNLIMITED;
    double numbers[2];
    int count = fscanf(file, "%lf %lf", &numbers[0], &numbers[1]);
    fclose(file);
    return count > position && numbers[position] > 0 ? numbers[position] : UNLIMITED;
}

static double cgroup_memory(const char *folder) {
    return least(cgroup_number(folder, "memory.max", 0), cgroup_number(folder, "memory.limit_in_bytes", 0));
}

static double cgroup_cores(const char *folder) {
    double quota = cgroup_number(folder, "cpu.max", 0);
    if (quota < UNLIMITED) return quota / cgroup_number(folder, "cpu.max", 1);
    quota = cgroup_number(folder, "cpu.cfs_quota_us", 0);
    return quota < UNLIMITED ? quota / cgroup_number(folder, "cpu.cfs_period_us", 0) : UNLIMITED;
}

/* The tightest limit of this process's cgroups and their ancestors, in either version of the hierarchy. */
static double cgroup_limit(const char *controller, double (*limit_of)(const char *folder)) {
    double limit = UNLIMITED;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return limit;
    char line[PATH_BYTES], folder[PATH_BYTES + 32];
    while (fgets(line, sizeof line, file)) {
        /* A line is "number:controllers:path", with no controllers in version 2. */
        char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path) continue;
        *path++ = 0;
        path[strcspn(path, "\n")] = 0;
        if (*controllers && !strstr(controllers, controller)) continue;
        for (char *last = path + strlen(path); last; last = strrchr(path, '/')) {
            *last = 0;
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", controllers, path);
            limit = least(limit, limit_of(folder));
        }
    }
    fclose(file);
    return limit;
}
#endif

static double usable_cores(void) {
    double cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
    cores = least(cores, cgroup_limit("cpu", cgroup_cores) + 0.5);
#endif
    return cores < 1 ? 1 : cores;
}

static double usable_memory(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0) bytes = least(bytes, addresses.rlim_cur);
#ifdef __linux__
    bytes = least(bytes, cgroup_limit("memory", cgroup_memory));
#endif
    return bytes;
}

static int widest_vectors(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") ? 64 : 32;
#endif
    return 0;
}

/* This is not thread-safe: the host holds the same lock as for `take_call`. */
void read_settings(void) {
    if (known) return;
    double threads = from_environment("ADNB_NUM_THREADS", 1, from_environment("OMP_NUM_THREADS", 1, 0));
    double memory = usable_memory();
    settings.threads = least(threads ? threads : usable_cores(), MOST_THREADS);
    settings.vector_bytes = least(widest_vectors(), from_environment("ADNB_TILE_BYTES", 0, 64));
    settings.thread_work = from_environment("ADNB_THREAD_WORK", 0, DEFAULT_THREAD_WORK);
    settings.memory_limit = least(memory, from_environment("ADNB_MEMORY_LIMIT", MEGABYTE, memory));
    settings.kept_bytes = least(settings.memory_limit / 16, 512 * MEGABYTE);
    known = true;
}

/* The next call reads the environment again. */
void adnb_forget_settings(void) { known = false; }

/* The memory that this process has touched and no file backs; 0 where the system does not say. */
size_t resident_bytes(void) {
    size_t resident = 0, shared = 0;
#ifdef __linux__
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file) return 0;
    if (fscanf(file, "%*s %zu %zu", &resident, &shared) != 2) resident = shared = 0;
    fclose(file);
#endif
    return (resident - shared) * sysconf(_SC_PAGESIZE);
}
