/* Drives the emitted step API of the fixture added_clipping. It exits with the line of the first
 * expectation that fails. */
#include "net.h"

#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : exit(__LINE__))

enum { TABLE_FLOATS = 12 * 3 };

static float x[] = {1, 2, 3, 4, 5, 6};
static const int64_t ids[] = {1, 4};
static const net_inputs batch = {
    .x = {.data = x, .element = NET_FLOAT32, .rank = 3, .shape = {1, 2, 3}},
    .ids = {.data = ids, .element = NET_INT64, .rank = 2, .shape = {1, 2}},
};

static float step(net_context *context) {
    net_outputs outputs;
    EXPECT(net_train(context, &batch, &outputs, NULL) == NET_OK);
    return *(const float *)outputs.mean_0_tmp_0.data;
}

static void only_given_rows_change(net_context *context) {
    net_tensor table;
    float before[TABLE_FLOATS];
    EXPECT(net_get_variable(context, "table", &table, NULL) == NET_OK);
    memcpy(before, table.data, sizeof before);
    step(context);
    for (int index = 0; index < TABLE_FLOATS; index++) {
        const int is_given = index / 3 == ids[0] || index / 3 == ids[1];
        EXPECT((((const float *)table.data)[index] != before[index]) == is_given);
    }
}

static void copy_variables(const net_context *from, net_context *to) {
    for (int index = 0; index < net_variable_count(); index++) {
        const char *name = net_variable_name(index);
        const int is_fixed = strcmp(name, "learning_rate_0") == 0;
        net_tensor tensor;
        EXPECT(net_get_variable(from, name, &tensor, NULL) == NET_OK);
        EXPECT(net_set_variable(to, name, &tensor, NULL) ==
               (is_fixed ? NET_INVALID_ARGUMENT : NET_OK));
    }
}

static void misuse_is_reported(net_context *context) {
    net_error error;
    net_tensor tensor;
    net_outputs outputs;
    EXPECT(net_get_variable(context, "absent", &tensor, &error) == NET_INVALID_ARGUMENT);
    EXPECT(net_set_variable(context, "table", &batch.x, &error) == NET_BAD_INPUT);
    EXPECT(strstr(error.message, "float32[12,3]"));
    EXPECT(net_save_variables(context, "", &error) == NET_INVALID_ARGUMENT);
    EXPECT(net_train(NULL, &batch, &outputs, &error) == NET_INVALID_ARGUMENT);
    EXPECT(!net_variable_name(net_variable_count()));
    x[0] = -1;
    EXPECT(net_train(context, &batch, &outputs, NULL) == NET_NOT_FINITE);
    EXPECT(net_train(context, &batch, &outputs, &error) == NET_NOT_FINITE);
    EXPECT(strstr(error.message, "step 2 was not applied"));
    x[0] = 1;
}

int main(void) {
    net_model *model = NULL;
    net_context *first = NULL;
    net_context *second = NULL;
    EXPECT(net_model_open("net/net.weights", &model, NULL) == NET_OK);
    EXPECT(net_context_create(model, NULL, &first, NULL) == NET_OK);
    const float initial_loss = step(first);
    only_given_rows_change(first);

    EXPECT(net_context_create(model, &(net_options){.threads = 2}, &second, NULL) == NET_OK);
    EXPECT(step(second) == initial_loss);
    copy_variables(first, second);
    misuse_is_reported(first);
    EXPECT(net_get_progress(first).step == 2);
    const float later_loss = step(first);
    EXPECT(later_loss < initial_loss && later_loss == step(second));

    net_context_destroy(first);
    net_context_destroy(second);
    net_model_close(model);
    return 0;
}
