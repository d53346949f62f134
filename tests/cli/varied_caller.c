/* Serves requests of random sizes, as a server would, with a model of one input of bounded shape:
 *
 *     varied_caller WEIGHTS REQUESTS
 *
 * Whatever came before it, on whichever of ten threads, a request must give the same bits. It
 * prints how many allocations followed the first request, which is the largest. */
#include "model.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 10, COMPARED = 100, MOST_SEQUENCES = 8, IDS = 10 };

typedef struct Server {
    model_context *context;
    long allocations;
    int first; /* of the requests that a thread compares */
    pthread_t thread;
} Server;

static uint64_t digests[COMPARED];

static void require(int holds, const char *what, int request) {
    if (!holds) {
        fprintf(stderr, "request %d: %s\n", request, what);
        exit(1);
    }
}

static void *allocate(void *server, size_t bytes) {
    ((Server *)server)->allocations++;
    return malloc(bytes);
}

static void release(void *server, void *memory) {
    (void)server;
    free(memory);
}

static int64_t draw(uint64_t *state, int64_t count) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((*state >> 33) % (uint64_t)count);
}

static int64_t elements_of(const model_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        count *= tensor->shape[axis];
    }
    return count;
}

static uint64_t digest_of(const model_tensor *tensor, uint64_t digest) {
    static const int sizes[] = {1, 1, 1, 2, 4, 8, 4, 8};
    const int64_t bytes = elements_of(tensor) * sizes[tensor->element];
    for (int64_t i = 0; i < bytes; i++) {
        digest = (digest ^ ((const uint8_t *)tensor->data)[i]) * 1099511628211U;
    }
    return digest + (uint64_t)bytes;
}

/* Request 0 is the largest. Returns a digest of the outputs. */
static uint64_t serve(const Server *server, int request) {
    const model_port *port = model_get_signature()->inputs;
    uint64_t state = (uint64_t)request;
    model_tensor input = {.element = port->element, .rank = port->rank};
    for (int axis = 0; axis < port->rank; axis++) {
        const model_extent extent = port->shape[axis];
        const int64_t steps = draw(&state, (extent.most - extent.least) / extent.step + 1);
        input.shape[axis] = request == 0 ? extent.most : extent.least + steps * extent.step;
    }
    void *data = malloc((size_t)elements_of(&input) * sizeof(int64_t) + 1);
    require(data != NULL, "out of memory", request);
    for (int64_t i = 0; i < elements_of(&input); i++) {
        if (port->element == MODEL_INT64) {
            ((int64_t *)data)[i] = draw(&state, IDS);
        } else {
            ((float *)data)[i] = (float)draw(&state, 2000) / 1000 - 1;
        }
    }
    input.data = data;
    int64_t offsets[MOST_SEQUENCES + 1] = {0};
    const int64_t sequences = request == 0 ? MOST_SEQUENCES : 1 + draw(&state, MOST_SEQUENCES);
    for (int64_t i = 1; i <= sequences; i++) {
        const int64_t left = input.shape[0] - offsets[i - 1];
        offsets[i] = offsets[i - 1] + (i == sequences ? left : draw(&state, left + 1));
    }
    input.lod_levels = port->lod_levels;
    input.lod[0] = (model_offsets){offsets, sequences + 1};

    model_tensor outputs[MODEL_OUTPUT_COUNT];
    model_error error;
    require(model_run_tensors(server->context, &input, outputs, &error) == MODEL_OK, error.message,
            request);
    uint64_t digest = 0;
    for (int i = 0; i < MODEL_OUTPUT_COUNT; i++) {
        digest = digest_of(&outputs[i], digest);
    }
    free(data);
    return digest;
}

/* Backwards, so that each request follows another one than it first did. */
static void *compare(void *argument) {
    const Server *server = argument;
    for (int request = server->first; request >= 0; request -= THREADS) {
        require(serve(server, request) == digests[request], "the outputs differ", request);
    }
    return NULL;
}

static void start(Server *server, const model_model *model) {
    const model_options options = {.allocator = {allocate, release, server}};
    model_error error;
    require(model_context_create(model, &options, &server->context, &error) == MODEL_OK,
            error.message, 0);
}

int main(int count, char **words) {
    require(count == 3 && atoi(words[2]) >= COMPARED, "expected WEIGHTS and REQUESTS", 0);
    model_model *model = NULL;
    model_error error;
    require(model_model_open(words[1], &model, &error) == MODEL_OK, error.message, 0);

    Server alone = {0};
    start(&alone, model);
    digests[0] = serve(&alone, 0);
    alone.allocations = 0;
    for (int request = 1; request < atoi(words[2]); request++) {
        const uint64_t digest = serve(&alone, request);
        if (request < COMPARED) {
            digests[request] = digest;
        }
    }
    printf("%ld\n", alone.allocations);
    model_context_destroy(alone.context);

    Server servers[THREADS] = {{0}};
    for (int i = 0; i < THREADS; i++) {
        servers[i].first = COMPARED - 1 - i;
        start(&servers[i], model);
        require(pthread_create(&servers[i].thread, NULL, compare, &servers[i]) == 0, "no thread",
                0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(servers[i].thread, NULL);
        model_context_destroy(servers[i].context);
    }
    model_model_close(model);
    return 0;
}
