// One plan from many threads, from inside an OpenMP region, across fork, and under an interrupt.

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reference.h"

// Enough rows that a call spreads them over its threads.
enum { COPIES = 200, CALLERS = 4 };

static observation seen;
static cittert_plan *plan;
static cittert_model *model;
static double expected;

static cittert_plan *large_plan(const cittert_options *options) {
    static double u[COPIES][ROWS], v[COPIES][ROWS], weights[COPIES][ROWS], frequency[COPIES][ROWS];
    static cittert_complex vis[COPIES][ROWS];
    for (size_t copy = 0; copy < COPIES; copy++) {
        memcpy(u[copy], seen.u, sizeof seen.u);
        memcpy(v[copy], seen.v, sizeof seen.v);
        memcpy(vis[copy], seen.vis, sizeof seen.vis);
        memcpy(weights[copy], seen.weights, sizeof seen.weights);
        memcpy(frequency[copy], seen.frequency, sizeof seen.frequency);
    }
    cittert_data data = {sizeof data, COPIES * ROWS, u[0], v[0], vis[0], weights[0], frequency[0]};
    cittert_plan *made;
    OK(cittert_plan_new(&data, options, &made));
    return made;
}

// Each caller also fails in its own way, and must find its own message.
static void *call_repeatedly(void *number) {
    char words[40];
    snprintf(words, sizeof words, "kind is %d,", 100 + *(int *)number);
    REFUSED(words, cittert_model_add(model, 100 + *(int *)number));
    for (int call = 0; call < 5; call++) CHECK(chi2_of(plan, model) == expected);
    CHECK(strstr(cittert_last_error(), words) != NULL);
    return NULL;
}

static void fork_and_call(void) {
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        CHECK(chi2_of(plan, model) == expected);
        _exit(failed());
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void from_threads_while_forking(void) {
    pthread_t threads[CALLERS];
    int numbers[CALLERS];
    for (int caller = 0; caller < CALLERS; caller++) {
        numbers[caller] = caller;
        CHECK(pthread_create(&threads[caller], NULL, call_repeatedly, &numbers[caller]) == 0);
    }
    if (getenv("EMULATOR"))
        puts("SKIPPED forking beside other threads: qemu-user 7.2 itself aborts when such a child starts a thread");
    else
        for (int child = 0; child < 3; child++) fork_and_call();
    for (int caller = 0; caller < CALLERS; caller++) pthread_join(threads[caller], NULL);
}

static void from_an_openmp_region(int levels) {
    omp_set_max_active_levels(levels);
#pragma omp parallel for num_threads(CALLERS)
    for (int caller = 0; caller < CALLERS; caller++) {
        int number = caller;
        call_repeatedly(&number);
    }
}

static void the_default_follows_openmp_until_it_is_set(void) {
    size_t threads = 0;
    cittert_plan *automatic = large_plan(NULL);
    omp_set_num_threads(1);
    OK(cittert_get_default_threads(&threads));
    CHECK(threads == 1 && chi2_of(automatic, model) == expected);
    OK(cittert_set_default_threads(3));
    OK(cittert_get_default_threads(&threads));
    CHECK(threads == 3 && chi2_of(automatic, model) == expected);
    OK(cittert_set_default_threads(0));
    OK(cittert_get_default_threads(&threads));
    CHECK(threads == 1);
    OK(cittert_plan_free(automatic));
}

static pthread_t main_thread;

static int stop_if_asked(void *asked) {
    CHECK(pthread_equal(pthread_self(), main_thread));
    return *(int *)asked;
}

static void an_interrupt_stops_a_long_batch(void) {
    enum { WALKERS = 50000 };
    static double pa[WALKERS], chi2[WALKERS];
    int asked = 0;
    cittert_options options = {.size = sizeof options, .interrupt = stop_if_asked, .interrupt_context = &asked};
    main_thread = pthread_self();
    cittert_plan *stoppable = large_plan(&options);
    source ring = example(CITTERT_KIND_RING);
    cittert_model *batch = model_of(&ring, 1);
    OK(cittert_model_set_array(batch, 0, CITTERT_PA, pa, WALKERS, NULL));
    asked = 1;
    FAILS(CITTERT_INTERRUPTED, "", cittert_chi2(stoppable, batch, chi2, WALKERS));
    asked = 0;
    CHECK(chi2_of(stoppable, model) == expected);
    release(stoppable, batch);
}

int main(void) {
    alarm(300);  // A deadlock should fail, not hang.
    cittert_options options = {.size = sizeof options, .threads = 2};
    source sources[] = {example(CITTERT_KIND_IMAGE), example(CITTERT_KIND_PROFILE)};
    seen = observe(), plan = large_plan(&options), model = model_of(sources, 2);
    expected = chi2_of(plan, model);
    CLOSE(expected, COPIES * exact_chi2(sources, 2, &seen, &options), 1e-5 * expected);

    fork_and_call();
    from_threads_while_forking();
    from_an_openmp_region(1);
    from_an_openmp_region(2);
    the_default_follows_openmp_until_it_is_set();
    an_interrupt_stops_a_long_batch();
    release(plan, model);
    return failed();
}
