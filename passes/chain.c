/* Joins a depthwise convolution with the pointwise ones before and after it, where the map between
 * them is too large to stay in the cache. The joint kernel works in bands of rows. Likewise joins
 * an integer layer with the quantisation of its reals. */
#include "passes/kernels.h"
#include "support/text.h"

enum { FEWEST_CHAINED_ELEMENTS = 64 * 1024 };

static bool calls(const Op *op, const char *kernel) {
    return op && op->definition == &op_call && string_equals(op_string(op, "kernel"), kernel);
}

/* One call that does the work of both. `windowed` is the one that has the depthwise stage. */
static Op *start_chain(const char *kernel, const Op *first, const Op *second, const Op *windowed) {
    module_add_origin(second->module, first);
    Op *chain = op_create_like(windowed);
    op_set_string(chain, "kernel", kernel);
    for (int k = 0; k < first->argument_count; k++) {
        op_add_argument(chain, first->operands.items[k]);
    }
    op_add_argument(chain, second->operands.items[1]);
    EACH(k, first->nests) {
        op_add_nest(chain, first->nests.items[k]);
    }
    op_add_nest(chain, second->nests.items[0]);
    op_add_result(chain, ELEMENT_F32, op_result(second)->shape);
    if (!op_find_attribute(windowed, "hidden")) {
        op_set_dim(chain, "hidden", op_dim(windowed, "channels"));
    }
    return chain;
}

static Value *chain_with_producer(const Op *op) {
    const Op *first = value_sole_producer(op->operands.items[0], op);
    if (!first || shape_estimate(op_result(first)->shape) < FEWEST_CHAINED_ELEMENTS) {
        return NULL;
    }
    const bool projects = calls(op, "gemm");
    const Shape between = op_result(first)->shape;
    if (between.rank == 0 ||
        between.dims[between.rank - 1] != op_dim(op, projects ? "depth" : "channels")) {
        return NULL;
    }
    Op *chain = NULL;
    if (!projects && calls(first, "gemm")) {
        chain = start_chain("expand_depthwise", first, op, op);
        op_set_dim(chain, "channels", op_dim(first, "depth"));
    } else if (projects && calls(first, "depthwise")) {
        chain = start_chain("depthwise_project", first, op, first);
    } else if (projects && calls(first, "expand_depthwise")) {
        chain = start_chain("separable", first, op, first);
    } else {
        return NULL;
    }
    op_set_dim(chain, "filters", op_dim(op, projects ? "columns" : "channels"));
    return op_finish(chain);
}

static bool chain_op(Op *op, void *state) {
    (void)state;
    if (calls(op, "quantize")) {
        return op_replace(op, chain_quantize(op));
    }
    return (calls(op, "gemm") || calls(op, "depthwise")) && op_replace(op, chain_with_producer(op));
}

void chain_kernels(Module *module) {
    module_rewrite(module, chain_op, NULL);
}
