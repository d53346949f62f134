/* A user's program for the API of release 0.1, on a model that looks words up and pools them. It
 * takes the path of the weights, and exits with the line of the first expectation that fails. */
#include "bag.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : exit(__LINE__))

static int64_t words[] = {1, 2, 9};
static const int64_t offsets[] = {0, 0, 3};
static const bag_inputs inputs = {.words = {.data = words,
                                            .element = BAG_INT64,
                                            .rank = 2,
                                            .shape = {3, 1},
                                            .lod_levels = 1,
                                            .lod = {{offsets, 3}}}};

static void run(const bag_model *model) {
    const bag_options options = {.threads = 2, .memory_limit = 1 << 24, .time_limit = 60000};
    bag_context *context = NULL;
    bag_outputs outputs;
    bag_error error;
    EXPECT(bag_context_create(model, &options, &context, &error) == BAG_OK);

    words[2] = 99;
    EXPECT(bag_run(context, &inputs, &outputs, &error) == BAG_BAD_INPUT);
    EXPECT(error.status == BAG_BAD_INPUT && strstr(error.message, "99"));
    words[2] = 9;
    EXPECT(bag_run(context, &inputs, &outputs, NULL) == BAG_OK);
    const bag_tensor *pooled = &outputs.sequence_pool_0_out;
    EXPECT(pooled->element == BAG_FLOAT32 && pooled->rank == 2 && pooled->shape[0] == 2);

    bag_tensor results[2];
    EXPECT(bag_get_signature() != NULL);
    EXPECT(bag_run_tensors(context, &inputs.words, results, &error) == BAG_OK);
    EXPECT(results[0].lod_levels == 1 && results[0].shape[0] == 3 && results[1].shape[1] == 5);
    bag_context_destroy(context);
}

int main(int count, char **arguments) {
    bag_model *model = NULL;
    bag_error error;
    EXPECT(count == 2);
    EXPECT(bag_model_open("absent", &model, &error) == BAG_SYSTEM_ERROR);
    EXPECT(bag_model_open(arguments[1], &model, &error) == BAG_OK);
    EXPECT(bag_model_check(model, &error) == BAG_OK);
    run(model);
    bag_model_close(model);

    static char blob[4096];
    FILE *file = fopen(arguments[1], "rb");
    EXPECT(file);
    const size_t size = fread(blob, 1, sizeof blob, file);
    fclose(file);
    EXPECT(bag_model_open_memory(blob, size - 1, &model, &error) == BAG_BAD_WEIGHTS);
    EXPECT(bag_model_open_memory(blob, size, &model, &error) == BAG_OK);
    run(model);
    bag_model_close(model);
    return 0;
}
