/* What firmware cannot do, refused by name; and what its memory goes to. */
#include "codegen/bare/parts.h"

#include <inttypes.h>

#include "ir/ops.h"

/* Offsets in the arena are 32 bits wide. */
#define LARGEST_TENSOR (INT64_C(1) << 30)

enum { NAMED_TENSORS = 5 };

/* Or -1. */
static int unbounded_axis(const Port *port) {
    for (int axis = 0; axis < port->value->shape.rank; axis++) {
        if (port->value->shape.dims[axis]->most >= LARGEST_TENSOR) {
            return axis;
        }
    }
    return -1;
}

static void suggest_shape(Text *text, const Port *port) {
    text_printf(text, " --shape %s=", port->name);
    for (int axis = 0; axis < port->value->shape.rank; axis++) {
        const int64_t most = port->value->shape.dims[axis]->most;
        text_append(text, axis > 0 ? "," : "");
        if (most < LARGEST_TENSOR) {
            text_printf(text, "%" PRId64, most);
        } else {
            text_append(text, axis == 0 && port->lod_levels == 0 ? "1" : "1..64");
        }
    }
}

void firmware_check_inputs(const Module *module) {
    const Port *first = NULL;
    Text example = {.context = module->context};
    EACH(k, module->inputs) {
        const Port *port = &module->inputs.items[k];
        if (unbounded_axis(port) >= 0) {
            first = first ? first : port;
            suggest_shape(&example, port);
        }
    }
    if (first) {
        module_fail(module,
                    "firmware needs a bound on every size, and axis %d of the input %s has none; "
                    "give a size or a range, as in%s",
                    unbounded_axis(first), first->name, text_string(&example));
    }
}

static const char *describe(const Value *value) {
    const char *origin = value->op ? value->op->origin : NULL;
    return string_printf(value->module->context, "%s%s%s%s%s", value->name ? value->name : "",
                         value->name ? " " : "", value_type_string(value), origin ? " from " : "",
                         origin ? origin : "");
}

static void note_unbounded(const Atom *symbol, void *is_unbounded) {
    *(bool *)is_unbounded |= symbol->dim->most >= LARGEST_TENSOR;
}

static void check_value(const Value *value) {
    if (value->is_array) {
        module_fail(value->module, "firmware has no tensor arrays, which grow: %s",
                    describe(value));
    }
    if (value->element == ELEMENT_F64) {
        module_fail(value->module, "firmware has no float64: %s", describe(value));
    }
    if (value_bytes(value)->most < LARGEST_TENSOR) {
        return;
    }
    /* The inputs' own sizes have bounds. */
    bool is_from_data = false;
    dim_visit_symbols(value_bytes(value), note_unbounded, &is_from_data);
    if (is_from_data) {
        module_fail(value->module,
                    "firmware needs a bound on every size, and that of %s depends on values that "
                    "only a run knows; give --max-size, or cut the graph before it with --fetch",
                    describe(value));
    }
    module_fail(value->module,
                "firmware cannot have a tensor of 1 GiB, which %s may be; narrow --shape",
                describe(value));
}

static void check_nests(const Op *op) {
    EACH(n, op->nests) {
        const Exprs nodes = nest_nodes(&op->nests.items[n]);
        EACH(k, nodes) {
            if (nodes.items[k]->element == ELEMENT_F64) {
                module_fail(op->module, "firmware has no float64, which is needed to compute %s",
                            describe(op_result(op)));
            }
        }
    }
}

static int64_t most_of(const Op *op, const char *attribute) {
    return op_find_attribute(op, attribute) ? op_dim(op, attribute)->most : 0;
}

/* The floats of workspace that a call needs. */
static int64_t check_call(const Op *call) {
    static const char *const without_workspace[] = {
        "convolve",     "convolve_int8",    "depthwise_int8",  "top_k",
        "count_chunks", "merge_neighbours", "repeat_positions"};
    static const struct {
        const char *kernel;
        int gates;
    } cells[] = {{"simple_rnn", 1}, {"gru", 3}, {"lstm", 4}};
    const Module *module = call->module;
    const char *kernel = op_string(call, "kernel");
    for (size_t k = 0; k < COUNT_OF(cells); k++) {
        if (string_equals(cells[k].kernel, kernel)) {
            return (cells[k].gates + 1) * most_of(call, "size") + most_of(call, "projection");
        }
    }
    if (string_equals(kernel, "viterbi")) {
        return most_of(call, "rows") * most_of(call, "tags");
    }
    bool is_known = false;
    for (size_t k = 0; k < COUNT_OF(without_workspace); k++) {
        is_known |= string_equals(without_workspace[k], kernel);
    }
    EACH(k, module->user_kernels) {
        is_known |= string_equals(module->user_kernels.items[k].name, kernel);
    }
    if (!is_known) {
        module_fail(module,
                    "firmware has no kernel for %s; cut the graph before it with --fetch, or "
                    "supply it with --op",
                    call->origin ? call->origin : kernel);
    }
    return 0;
}

static int64_t check_block(const Block *block) {
    int64_t most = 0;
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        int64_t bytes = op->definition == &op_call ? check_call(op) * (int64_t)sizeof(float) : 0;
        EACH(r, op->results) {
            check_value(op->results.items[r]);
        }
        check_nests(op);
        EACH(b, op->blocks) {
            const int64_t inner = check_block(op->blocks.items[b]);
            bytes = inner > bytes ? inner : bytes;
        }
        most = bytes > most ? bytes : most;
    }
    return most;
}

int64_t limits_check(const Module *module) {
    EACH(k, module->inputs) {
        check_value(module->inputs.items[k].value);
    }
    return check_block(module->body);
}

static void collect(const Block *block, bool of_weights, Values *values) {
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        const bool is_wanted = of_weights ? op->definition == &op_constant
                                          : op_find_attribute(op, "memory.buffers") != NULL;
        for (int r = 0; is_wanted && r < op->results.count; r++) {
            PUSH(op->module->context, values, op->results.items[r]);
        }
        EACH(b, op->blocks) {
            collect(op->blocks.items[b], of_weights, values);
        }
    }
}

const char *firmware_largest_tensors(const Firmware *firmware, bool of_weights) {
    Values values = {0};
    collect(firmware->module->body, of_weights, &values);
    Text text = {.context = firmware->context};
    for (int named = 0; named < NAMED_TENSORS && named < values.count; named++) {
        int largest = named;
        for (int k = named; k < values.count; k++) {
            if (value_bytes(values.items[k])->most > value_bytes(values.items[largest])->most) {
                largest = k;
            }
        }
        const Value *value = values.items[largest];
        values.items[largest] = values.items[named];
        text_printf(&text, "\n%10" PRId64 " B  %s", value_bytes(value)->most, describe(value));
    }
    return text_string(&text);
}
