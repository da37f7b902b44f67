/* OpenMP for Rust. Sharing the host program's runtime keeps one pool of threads in the process. */

typedef void (*cittert_team_work)(const void *context);

#ifdef _OPENMP
#include <omp.h>

void cittert_team_run(int threads, cittert_team_work work, const void *context) {
#pragma omp parallel num_threads(threads)
    work(context);
}

int cittert_team_default_size(void) { return omp_get_max_threads(); }

void cittert_team_disband(void) { omp_pause_resource_all(omp_pause_hard); }

#else

void cittert_team_run(int threads, cittert_team_work work, const void *context) {
    (void)threads;
    work(context);
}

int cittert_team_default_size(void) { return 1; }

void cittert_team_disband(void) {}

#endif
