/* OpenMP for Rust. Sharing the host program's runtime keeps one pool of threads in the process.
 *
 * That runtime may be older than the compiler's, or another maker's, so nothing newer than OpenMP 4.0 is linked. */

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

typedef void (*cittert_team_work)(const void *context, int thread);

static int forked;
/* The runtime counts on threads that a fork left behind, and a parallel region would wait for them for ever. */
static int stranded;

int cittert_team_is_forked(void) { return forked; }

int cittert_team_is_stranded(void) { return stranded; }

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void cittert_team_run(int threads, cittert_team_work work, const void *context) {
    if (stranded) {
        work(context, 0);
        return;
    }
#pragma omp parallel num_threads(threads)
    work(context, omp_get_thread_num());
}

int cittert_team_default_size(void) { return omp_get_max_threads(); }

int cittert_team_allowed_cores(void) { return omp_get_num_procs(); }

/* LLVM's and Intel's runtimes start afresh in a child. Pausing them would wait on a lock of their own fork handler. */
static int runtime_handles_forks;
/* omp_pause_resource_all, which ends the calling thread's team. libgomp has it from GCC 9 on. */
static int (*pause_runtime)(int kind);
enum { PAUSE_HARD = 2 };

#ifdef __clang__
static void inspect_runtime(void) { runtime_handles_forks = 1; }
#else
/* What GCC turns a parallel region into. */
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);

/* Several runtimes may be loaded, and LLVM's may bear libgomp's name, so this asks the one that runs our regions. */
static void inspect_runtime(void) {
    Dl_info found;
    void *runtime = dladdr((void *)GOMP_parallel, &found) ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : 0;
    if (runtime) {
        runtime_handles_forks = dlsym(runtime, "__kmpc_fork_call") != 0;
        pause_runtime = (int (*)(int))dlsym(runtime, "omp_pause_resource_all");
        dlclose(runtime);
    }
    dlerror(); /* A missing name is no error for the host to find. */
}
#endif

/* Each thread has a team of its own, and several may fork at once. */
static __thread int child_can_start_a_team;

/* Importing scikit-learn sets this to FALSE. A runtime that started earlier has its handler still, but does not say. */
static int fork_handler_may_be_off(void) {
    const char *setting = getenv("KMP_INIT_AT_FORK");
    return setting && *setting && !strchr("1TtYy", *setting);
}

static void before_fork(void) {
    if (stranded)
        child_can_start_a_team = 0;
    else if (runtime_handles_forks)
        child_can_start_a_team = !fork_handler_may_be_off();
    else
        child_can_start_a_team = pause_runtime && pause_runtime(PAUSE_HARD) == 0;
}

static void in_child(void) {
    forked = 1;
    stranded = !child_can_start_a_team;
}

/* At load, since the host may start a team of its own, and fork, before its first call. */
__attribute__((constructor)) static void watch_forks(void) {
    inspect_runtime();
    pthread_atfork(before_fork, 0, in_child);
}

#else

void cittert_team_run(int threads, cittert_team_work work, const void *context) {
    (void)threads;
    work(context, 0);
}

int cittert_team_default_size(void) { return 1; }

int cittert_team_allowed_cores(void) { return 1; }

#endif
