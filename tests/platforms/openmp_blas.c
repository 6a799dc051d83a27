/* Stands for an OpenBLAS on OpenMP. Its one routine computes nothing, and notes how many threads it would have had. */
static _Thread_local int team = 4;
static int threads = 4;
_Atomic int routines, teams, changes;
int blas_is_num_threads_set_explicitly;

int omp_get_max_threads(void) { return team; }
void omp_set_num_threads(int size) { team = size; }
int openblas_get_parallel(void) { return 2; }
int openblas_get_num_threads(void) { return threads; }
void openblas_set_num_threads(int count) { threads = count, changes++; }
void openblas_set_num_threads_local(void) {}

void routine(void) {
    routines++;
    teams += (blas_is_num_threads_set_explicitly ? threads : team) > 1;
}
