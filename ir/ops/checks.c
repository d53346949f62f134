/* Run-time checks. They are the only ops that look at sizes and indices with suspicion, which
 * leaves loops and kernels free of failure paths. */
#include "ir/ops.h"
#include "support/text.h"

#include <string.h>

static void require_rule(Op *op) {
    const char *relation = op_string(op, "relation");
    op_expect(op, string_equals(relation, "==") || string_equals(relation, "<="),
              "the relation == or <=");
    op_dim_list(op, "sides", 2);
    op_string(op, "message");
}

const OpDefinition op_require = {"require", 0, 0, 0, OP_HAS_EFFECT, require_rule, NULL};

static void finish_check(Op *op, const char *message) {
    op_set_string(op, "message", message);
    if (op->module->subject) {
        op_set_string(op, "variable", op->module->subject);
    }
    op_finish(op);
}

static _Noreturn void fail_now(const char *message, const Dim *const *values, int count) {
    Module *module = values[0]->module;
    Text text = {.context = module->context};
    for (int k = 0; k < count && strstr(message, "{}"); k++) {
        const char *hole = strstr(message, "{}");
        text_append_bytes(&text, message, (size_t)(hole - message));
        text_append(&text, dim_string(values[k]));
        message = hole + 2;
    }
    module_fail(module, "%s%s", text_string(&text), message);
}

static void require(const Dim *left, const char *relation, const Dim *right, const char *message) {
    const Dim *const sides[] = {left, right};
    if (dim_at_most(dim_plus(right, 1), left) ||
        (string_equals(relation, "==") && dim_at_most(dim_plus(left, 1), right))) {
        fail_now(message, sides, 2);
    }
    Op *op = op_create(left->module, &op_require);
    op_set_dims(op, "sides", 2, sides);
    op_set_string(op, "relation", relation);
    finish_check(op, message);
}

void ir_require_at_most(const Dim *least, const Dim *most, const char *message) {
    if (!dim_at_most(least, most)) {
        require(least, "<=", most, message);
    }
}

/* Constants are simplest, then whatever has fewer terms and older atoms. */
static int64_t complexity(const Dim *dim) {
    return dim_is_constant(dim)
               ? 0
               : ((int64_t)dim->count << 32) + dim->terms[0].factors[dim->terms[0].count - 1]->id;
}

const Dim *ir_require_equal(const Dim *left, const Dim *right, const char *what) {
    if (left != right) {
        require(left, "==", right,
                string_printf(left->module->context, "%s must be equal, but are {} and {}", what));
    }
    return complexity(right) < complexity(left) ? right : left;
}

/* The message's "{}" stand for the element, then the two bounds. `input`, if it is there, names the
 * model's input whose elements these are, in order. */
static void check_range_rule(Op *op) {
    op_expect(op, !element_is_float(op->operands.items[0]->element), "integers");
    op_dim_list(op, "bounds", 2);
    op_string(op, "message");
}

const OpDefinition op_check_range = {"check_range", 1, 0, 0, OP_HAS_EFFECT, check_range_rule, NULL};

static bool is_within(const Value *integers, const Dim *low, const Dim *high) {
    const void *data = value_data(integers);
    if (!integers->known && (!data || element_is_float(integers->element))) {
        return dim_is(value_count(integers), 0);
    }
    for (int64_t k = 0; k < value_count(integers)->constant; k++) {
        if (data) {
            const int64_t element = element_read(integers->element, data, k).integer;
            if (element < low->most || element >= high->least) {
                return false;
            }
        } else if (!integers->known[k] || !dim_at_most(low, integers->known[k]) ||
                   !dim_at_most(dim_plus(integers->known[k], 1), high)) {
            return false;
        }
    }
    return true;
}

static const char *input_behind(Value *integers) {
    integers = value_before_reshapes(integers);
    while (value_defined_by(integers, &op_elementwise) && integers->op->function == FUNCTION_CAST) {
        integers = value_before_reshapes(integers->op->operands.items[0]);
    }
    const Ports inputs = integers->module->inputs;
    for (int k = 0; !integers->op && k < inputs.count; k++) {
        if (inputs.items[k].value == integers) {
            return inputs.items[k].name;
        }
    }
    return NULL;
}

static void check_range(Value *integers, const Dim *low, const Dim *high, const char *message) {
    if (!is_within(integers, low, high)) {
        Op *op = op_create(integers->module, &op_check_range);
        op_add_argument(op, integers);
        op_set_dims(op, "bounds", 2, (const Dim *[]){low, high});
        const char *input = strstr(message, "{}") ? input_behind(integers) : NULL;
        if (input) {
            op_set_string(op, "input", input);
        }
        finish_check(op, message);
    }
}

void ir_check_range(Value *integers, const Dim *low, const Dim *high, const char *what) {
    check_range(integers, low, high,
                string_printf(
                    low->module->context,
                    "%s is {}, which is out of range: it must be at least {} and below {}", what));
}

void ir_check(Value *conditions, const char *message) {
    Module *module = conditions->module;
    check_range(ir_cast(conditions, ELEMENT_BOOL), dim_constant(module, 1), dim_constant(module, 2),
                message);
}
