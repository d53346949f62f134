/* A user's program for the firmware API of release 0.1, on the digit classifier. It exits with the
 * line of the first expectation that fails. */
#include "net.h"

#include <stdlib.h>

#define EXPECT(condition) ((condition) ? (void)0 : exit(__LINE__))

static uint64_t arena[NET_ARENA_BYTES / sizeof(uint64_t)];
static float pixels[NET_INPUT_BYTES / sizeof(float)];

int main(void) {
    EXPECT(NET_WEIGHT_BYTES > 0);
    EXPECT(net_self_test(arena, pixels) == NET_OK);
    for (int k = 0; k < 64; k++) {
        pixels[k] = k % 8 == 3 || k % 8 == 4; /* a stroke */
    }
    net_inputs inputs = {.image = {.data = pixels, .shape = {1, 1, 8, 8}}};
    net_outputs outputs;
    net_error error;
    EXPECT(net_run(arena, &inputs, &outputs, &error) == NET_OK);
    EXPECT(*(const int64_t *)outputs.save_infer_model_scale_0_tmp_0.data == 1);
    inputs.image.shape[0] = 3;
    EXPECT(net_run(arena, &inputs, &outputs, &error) == NET_BAD_INPUT);
    return 0;
}
