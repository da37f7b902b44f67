// What every test shares: assertions, seeded random numbers and a small observation.

#ifndef CHECK_H
#define CHECK_H

#include <cittert.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LENGTH(array) (sizeof(array) / sizeof(array)[0])

// A failed assertion is printed and counted, and the test goes on.
#define CHECK(condition) check_that(condition, #condition, __FILE__, __LINE__)
#define CLOSE(got, expected, bound) check_close(got, expected, bound, #got, __FILE__, __LINE__)
#define FAILS(status, words, call) check_status(call, status, words, #call, __FILE__, __LINE__)
#define REFUSED(words, call) FAILS(CITTERT_INVALID_INPUT, words, call)
#define OK(call) FAILS(CITTERT_OK, "", call)

void check_that(int holds, const char *code, const char *file, int line);
void check_close(double got, double expected, double bound, const char *code, const char *file, int line);
void check_status(cittert_status got, cittert_status expected, const char *words, const char *code, const char *file,
                  int line);
// Names the case in the failures that follow.
void set_case(const char *format, ...);
// What main returns.
int failed(void);
// Ends a test that has no GPU to run on: as skipped, or as failed under CITTERT_REQUIRE_GPU=1.
void require_gpu(const char *test);

void seed(uint64_t value);
uint64_t random_below(uint64_t limit);
double uniform(double least, double most);

enum { ROWS = 200, CHANNELS = 3 };
#define LONGEST 1e6
#define BAND(channel) (2.0e11 + 0.3e11 * (double)(channel))

typedef struct {
    double u[ROWS], v[ROWS], weights[ROWS], frequency[ROWS];
    cittert_complex vis[ROWS];
} observation;

// Noise on baselines from 0 to LONGEST.
observation observe(void);
cittert_data data_of(const observation *seen);
cittert_plan *plan_of(const observation *seen, const cittert_options *options);
cittert_model *one_point(double flux, double east);
void release(cittert_plan *plan, cittert_model *model);
double chi2_of(const cittert_plan *plan, const cittert_model *model);

#ifdef __cplusplus
}
#endif

#endif
