/* percl's matmul beside OpenBLAS and CLBlast, at 1024³ and at the workloads' own shapes.
 *
 *     percl_bench_matmul [DEVICE]
 *
 * Each library has its operands resident in the layout that suits it: panels for percl, and the
 * faster of B and Bᵀ for the others. They take turns, and all must give the same product. */
#include "backend/bench/bench.h"
#include "backend/runtime/runtime.h"
#include "base/error.h"
#include "base/random.h"

#include <cblas.h>
#include <clblast_c.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 1024, ROUNDS = 3 };
enum { PERCL, OPENBLAS, CLBLAST, LIBRARIES };

typedef struct {
    percl_device *device;
    percl_product product;
    bool transposed;
    percl_buffer a, w, c;
} Peer;

static float a[SIDE * SIDE], w[SIDE * SIDE], results[LIBRARIES][SIDE * SIDE];

static percl_status run_openblas(void *context, uint64_t times, percl_error *error) {
    const Peer *peer = context;
    const int m = (int)peer->product.rows, k = (int)peer->product.inputs;
    const int n = (int)peer->product.outputs;
    (void)error;
    for (uint64_t i = 0; i < times; i++) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, peer->transposed ? CblasTrans : CblasNoTrans, m, n,
                    k, 1, a, k, w, peer->transposed ? k : n, 0, results[OPENBLAS], n);
    }
    return PERCL_OK;
}

static percl_status run_clblast(void *context, uint64_t times, percl_error *error) {
    const Peer *peer = context;
    const size_t m = peer->product.rows, k = peer->product.inputs, n = peer->product.outputs;
    for (uint64_t i = 0; i < times; i++) {
        const CLBlastStatusCode code =
            CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                         peer->transposed ? CLBlastTransposeYes : CLBlastTransposeNo, m, n, k, 1,
                         peer->a.handle, 0, k, peer->w.handle, 0, peer->transposed ? k : n, 0,
                         peer->c.handle, 0, n, &peer->device->queue, NULL);
        PERCL_TRY(percl_check(code, "run CLBlast", error));
    }
    return percl_finish(peer->device, error);
}

/* The transposed form runs last, because it is the one whose result is compared. */
static percl_status time_best_form(percl_work_fn work, Peer *peer, double *best,
                                   percl_error *error) {
    *best = INFINITY;
    for (int transposed = 0; transposed < 2; transposed++) {
        double seconds = 0;
        peer->transposed = transposed;
        PERCL_TRY(percl_time_work(work, peer, PERCL_BENCH_SPAN, &seconds, error));
        *best = fmin(*best, seconds);
    }
    return PERCL_OK;
}

static percl_status compare_results(const Peer *peer, percl_error *error) {
    const size_t count = peer->product.rows * peer->product.outputs;
    PERCL_TRY(percl_buffer_read(peer->device, peer->c, 0, count * sizeof(float), results[CLBLAST],
                                error));
    for (size_t i = 0; i < count; i++) {
        if (!(fabsf(results[PERCL][i] - results[OPENBLAS][i]) < 1e-2F &&
              fabsf(results[CLBLAST][i] - results[OPENBLAS][i]) < 1e-2F)) {
            return PERCL_FAIL(error, PERCL_ERROR_DEVICE, "the products differ at element %zu", i);
        }
    }
    return PERCL_OK;
}

static double median(const double x[ROUNDS]) {
    return fmax(fmin(x[0], x[1]), fmin(fmax(x[0], x[1]), x[2]));
}

static percl_status time_shape(Peer *peer, const size_t shape[3], percl_error *error) {
    double seconds[LIBRARIES][ROUNDS], gflops[LIBRARIES];
    peer->product = (percl_product){shape[0], shape[1], shape[2], a, w, results[PERCL]};
    for (int r = 0; r < ROUNDS; r++) {
        PERCL_TRY(percl_time_matmul(peer->device, &peer->product, &seconds[PERCL][r], error));
        PERCL_TRY(time_best_form(run_openblas, peer, &seconds[OPENBLAS][r], error));
        /* OpenBLAS's threads spin for a while before they sleep. */
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
        PERCL_TRY(time_best_form(run_clblast, peer, &seconds[CLBLAST][r], error));
    }
    PERCL_TRY(compare_results(peer, error));
    for (int library = 0; library < LIBRARIES; library++) {
        gflops[library] =
            2e-9 * (double)(shape[0] * shape[1] * shape[2]) / median(seconds[library]);
    }
    printf("| %zu × %zu × %zu | %.1f | %.1f | %.2f | %.0f%% | %.1f× |\n", shape[0], shape[1],
           shape[2], gflops[PERCL], gflops[OPENBLAS], gflops[CLBLAST],
           100 * gflops[PERCL] / gflops[OPENBLAS], gflops[PERCL] / gflops[CLBLAST]);
    fflush(stdout);
    return PERCL_OK;
}

static percl_status time_shapes(Peer *peer, percl_error *error) {
    static const size_t shapes[][3] = {
        {1024, 1024, 1024}, {32, 32, 64},     {32, 64, 64},      {32, 64, 10},   {256, 32, 64},
        {256, 64, 64},      {256, 64, 10},    {128, 784, 32},    {128, 32, 10},  {128, 784, 256},
        {128, 256, 10},     {256, 784, 1024}, {256, 1024, 1024}, {256, 1024, 10}};
    for (uint32_t i = 0; i < SIDE * SIDE; i++) {
        a[i] = (float)percl_random_normal(1, i);
        w[i] = (float)percl_random_normal(2, i);
    }
    PERCL_TRY(percl_buffer_share(peer->device, a, sizeof a, "A", &peer->a, error));
    PERCL_TRY(percl_buffer_share(peer->device, w, sizeof w, "B", &peer->w, error));
    PERCL_TRY(percl_buffer_create(peer->device, sizeof a, "C", &peer->c, error));
    PERCL_TRY(percl_buffer_zero(peer->device, peer->c, error));
    printf("GFLOP/s on %s; %s\n\n", peer->device->info.name, openblas_get_config());
    puts("| rows × inputs × outputs | percl | OpenBLAS | CLBlast | of OpenBLAS | over CLBlast |");
    puts("|---|---|---|---|---|---|");
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        PERCL_TRY(time_shape(peer, shapes[s], error));
    }
    return PERCL_OK;
}

int main(int argc, char **argv) {
    percl_error error;
    percl_options *options = NULL;
    Peer peer = {0};
    const bool failed = percl_options_create(&options, &error) ||
                        percl_options_set(options, "device", argc > 1 ? argv[1] : "cpu", &error) ||
                        percl_device_open(options, &peer.device, &error) ||
                        time_shapes(&peer, &error);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    }
    percl_buffer_release(peer.device, &peer.a);
    percl_buffer_release(peer.device, &peer.w);
    percl_buffer_release(peer.device, &peer.c);
    percl_device_close(peer.device);
    percl_options_free(options);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
