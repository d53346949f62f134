/* Ops that copy, count and test variables around control flow. */
#include "frontend/extents.h"

static void import_copy(Import *import) {
    const char *slot = has_input(import, "In") ? "In" : "X";
    output_with_lod(import, "Out", 0, input(import, slot), input_lod(import, slot, 0));
}

static void import_copy_each(Import *import) {
    const Values values = inputs(import, "X");
    EACH(i, values) {
        output_with_lod(import, "Out", i, values.items[i], input_lod(import, "X", i));
    }
}

static void import_increment(Import *import) {
    Value *x = input(import, "X");
    output(import, "Out", ir_add(x, attribute_scalar(import, "step", NULL, x->element, 1)));
}

static void import_is_empty(Import *import) {
    Value *count = ir_dim(ELEMENT_I64, value_count(input(import, "X")));
    output(import, "Out", scalar_as_declared(import, "Out", ir_equal(count, ir_like(count, 0))));
}

static void import_assert(Import *import) {
    ir_check(ir_cast(input(import, "Cond"), ELEMENT_BOOL), "the program's assertion failed");
}

IMPORTERS(variables) = {
    {"assign", .import = import_copy},
    {"share_data", .import = import_copy},
    {"share_buffer", .import = import_copy_each},
    {"memcpy", .import = import_copy},
    {"memcpy_d2h", .import = import_copy},
    {"memcpy_h2d", .import = import_copy},
    {"rnn_memory_helper", .import = import_copy},
    {"print", import_copy, .limits = "It prints nothing; use --fetch to see the variable."},
    {"increment", import_increment, .lod_from = "X"},
    {"is_empty", .import = import_is_empty},
    {"assert", import_assert,
     .limits = "It does not show its data. It is left out under --feed or --fetch."},
    {0},
};
