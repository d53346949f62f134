/* Calls two emitted models from one program. It is valid C and valid C++. */
#include <stdio.h>
#include <string.h>

#include "bag.h"
#include "digits.h"

static int read_a_stroke(digits_error *error) {
    float pixels[8][8] = {{0}};
    for (int row = 0; row < 8; row++) {
        pixels[row][3] = pixels[row][4] = 1;
    }
    const digits_inputs inputs = {{pixels, DIGITS_FLOAT32, 4, {1, 1, 8, 8}, 0, {{NULL, 0}}}};
    digits_outputs outputs;
    digits_model *model = NULL;
    digits_context *context = NULL;
    const int is_done = digits_model_open("digits/digits.weights", &model, error) == DIGITS_OK &&
                        digits_context_create(model, NULL, &context, error) == DIGITS_OK &&
                        digits_run(context, &inputs, &outputs, error) == DIGITS_OK;
    if (is_done) {
        printf("digit %d\n", (int)*(const int64_t *)outputs.save_infer_model_scale_0_tmp_0.data);
    }
    digits_context_destroy(context);
    digits_model_close(model);
    return is_done;
}

/* The first run fails, which must leave the context fit for the second. */
static int pool_words(bag_error *error) {
    int64_t words[] = {1, 2, 99};
    const int64_t offsets[] = {0, 0, 3};
    const bag_inputs inputs = {{words, BAG_INT64, 2, {3, 1}, 1, {{offsets, 3}}}};
    bag_outputs outputs;
    bag_model *model = NULL;
    bag_context *context = NULL;
    int is_done = bag_model_open("bag/bag.weights", &model, error) == BAG_OK &&
                  bag_context_create(model, NULL, &context, error) == BAG_OK &&
                  bag_run(context, &inputs, &outputs, error) == BAG_BAD_INPUT &&
                  strstr(error->message, "99") != NULL;
    words[2] = 9;
    is_done = is_done && bag_run(context, &inputs, &outputs, error) == BAG_OK;
    if (is_done) {
        printf("%d sequences\n", (int)outputs.sequence_pool_0_out.shape[0]);
    }
    bag_context_destroy(context);
    bag_model_close(model);
    return is_done;
}

int main(void) {
    digits_error digits_failure = {DIGITS_OK, ""};
    bag_error bag_failure = {BAG_OK, ""};
    if (!read_a_stroke(&digits_failure) || !pool_words(&bag_failure)) {
        fprintf(stderr, "%s%s\n", digits_failure.message, bag_failure.message);
        return 1;
    }
    return 0;
}
