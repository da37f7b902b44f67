/* OpenMP for Rust. Sharing the host program's runtime keeps one pool of threads in the process. */

typedef void (*cittert_team_work)(const void *context, int thread);

static int forked;

int cittert_team_is_forked(void) { return forked; }

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

void cittert_team_run(int threads, cittert_team_work work, const void *context) {
#pragma omp parallel num_threads(threads)
    work(context, omp_get_thread_num());
}

int cittert_team_default_size(void) { return omp_get_max_threads(); }

/* libgomp's child would wait for ever on the threads of its parent's team. */
static void before_fork(void) { omp_pause_resource_all(omp_pause_hard); }

static void in_child(void) { forked = 1; }

/* At load, since the host may start a team of its own, and fork, before its first call. */
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, 0, in_child); }

#else

void cittert_team_run(int threads, cittert_team_work work, const void *context) {
    (void)threads;
    work(context, 0);
}

int cittert_team_default_size(void) { return 1; }

#endif
