/* In place of main.c, for any model: runs its self-test, and prints what that took as JSON. */
#include "board.h"
#include "model.h"

static uint64_t arena[MODEL_ARENA_BYTES / sizeof(uint64_t)];
static uint64_t input_memory[MODEL_INPUT_BYTES / sizeof(uint64_t)];

static uint32_t instructions;
static uint32_t callers_stack;

/* The linker puts this between the self-test and the run, so that only the run is counted. */
model_status __real_model_run(void *, const model_inputs *, model_outputs *, model_error *);
model_status __wrap_model_run(void *, const model_inputs *, model_outputs *, model_error *);

model_status __wrap_model_run(void *memory, const model_inputs *inputs, model_outputs *outputs,
                              model_error *error) {
    const uint32_t before = board_instructions();
    const model_status status = __real_model_run(memory, inputs, outputs, error);
    instructions = board_instructions() - before;
    callers_stack = board_stack_bytes_to(&before);
    return status;
}

int main(void) {
    const model_status status = model_self_test(arena, input_memory);
    board_print("{\"status\": ");
    board_print_number(status);
    board_print(", \"instructions\": ");
    board_print_number(instructions);
    board_print(", \"stack\": ");
    board_print_number(board_stack_bytes());
    board_print(", \"callers_stack\": ");
    board_print_number(callers_stack);
    board_print("}\n");
    return status != MODEL_OK;
}
