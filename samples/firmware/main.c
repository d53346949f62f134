/* Firmware that reads handwritten digits. It tests the model, then classifies two pictures. */
#include "board.h"
#include "model.h"

enum { SIDE = 8, DARKEST = 16 };

/* A 4 and a 3, as a sensor would give them. */
/* clang-format off */
static const uint8_t pictures[][SIDE * SIDE] = {
    {0, 0,  0,  6, 15,  1,  0, 0,
     0, 0,  3, 16,  9, 15,  3, 0,
     0, 1, 15,  7,  5, 15,  0, 0,
     0, 9, 16,  4, 11, 14, 10, 0,
     0, 9, 16, 16, 16, 16,  9, 0,
     0, 0,  2,  4, 16,  2,  0, 0,
     0, 0,  0,  6, 14,  0,  0, 0,
     0, 0,  0,  7, 10,  0,  0, 0},
    {0, 1, 12, 15,  5,  0,  0, 0,
     0, 4, 15,  8, 15,  3,  0, 0,
     0, 0,  3,  1, 14,  4,  0, 0,
     0, 0,  4, 14, 16,  1,  0, 0,
     0, 0,  1, 10, 14, 15,  4, 0,
     0, 0,  0,  0,  0, 12,  8, 0,
     0, 4,  8,  4, 10, 16,  4, 0,
     0, 2, 12, 16, 13,  6,  0, 0},
};
/* clang-format on */

static uint64_t arena[MODEL_ARENA_BYTES / sizeof(uint64_t)];
static float image[MODEL_INPUT_BYTES / sizeof(float)];

static int classify(const uint8_t *picture) {
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++) {
        image[pixel] = (float)picture[pixel] / DARKEST;
    }
    const model_inputs inputs = {.image = {image}};
    model_outputs outputs;
    model_error error;
    if (model_run(arena, &inputs, &outputs, &error) != MODEL_OK) {
        board_print(error.message);
        return 0;
    }
    board_print("a ");
    board_print_number((uint32_t)*outputs.save_infer_model_scale_0_tmp_0.data);
    board_print(", with a probability of ");
    board_print_number((uint32_t)(*outputs.save_infer_model_scale_1_tmp_0.data * 100));
    board_print("%\n");
    return 1;
}

int main(void) {
    if (model_self_test(arena, image) != MODEL_OK) {
        board_print("the self-test failed\n");
        return 1;
    }
    board_print("the self-test passed\n");
    return classify(pictures[0]) && classify(pictures[1]) ? 0 : 1;
}
