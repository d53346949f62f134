/* Calls the firmware of the digit classifier, emitted for batches of 2, 4 or 6, rightly and
 * wrongly. */
#include "net.h"

#include <stdio.h>
#include <string.h>

static uint64_t arena[NET_ARENA_BYTES / sizeof(uint64_t)];
static float pixels[NET_INPUT_BYTES / sizeof(float)];

static void try(void *memory, const float *data, int32_t batch) {
    const net_inputs inputs = {.image = {data, {batch, 1, 8, 8}}};
    net_outputs outputs;
    net_error error;
    const net_status status = net_run(memory, &inputs, &outputs, &error);
    if (status == NET_OK) {
        printf("%d digits\n", (int)outputs.save_infer_model_scale_0_tmp_0.shape[0]);
    } else {
        printf("status %d: %s\n", status, error.message);
    }
}

int main(void) {
    try(arena, pixels, 6);
    try(arena, pixels, 8);
    try(arena, pixels, 3);
    try(arena, NULL, 2);
    try(arena, (const float *)arena, 2);
    try((char *)arena + 4, pixels, 2);
    memset(arena, 0xFF, sizeof arena);
    try(arena, pixels, 2);
    printf("self-test %d\n", net_self_test(arena, pixels));
    return 0;
}
