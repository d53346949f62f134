/* Writes the loops of a nest, decides how threads share them, and wraps them in a function. */
#include "codegen/c/loops.h"

#include "ir/estimate.h"

#include <math.h>
#include <string.h>

enum {
    LEAST_SHARED_CYCLES = 16000,
    ENOUGH_ITEMS = 16,
    MOST_SHARED_AXES = 3,
    GRAIN = 64 /* the points of the innermost axis that a thread takes at least */
};

static const char *declaration(Context *context, const Parameter *parameter) {
    return parameter->atom
               ? string_printf(context, "int64_t %s", parameter->name)
               : string_printf(context, "const %s *%s",
                               element_c_type(parameter->operand->flat->element), parameter->name);
}

Strings loop_declarations(const Body *body, bool with_result) {
    Strings list = {0};
    EACH(k, body->parameters) {
        PUSH(body->context, &list, declaration(body->context, &body->parameters.items[k]));
    }
    if (with_result) {
        PUSH(body->context, &list,
             string_printf(body->context, "%s *result",
                           element_c_type(body->flat->nest.value->element)));
    }
    return list;
}

/* A function that gets its parameters through `arguments`. */
static void write_indirect(Text *text, Strings fields, const char *parameters) {
    if (fields.count > 0) {
        text_append(text, "struct " FUNCTION_NAME " {\n");
        EACH(k, fields) {
            text_printf(text, "    %s;\n", fields.items[k]);
        }
        text_append(text, "};\n\n");
    }
    text_printf(text, "static void " FUNCTION_NAME "(const void *arguments, %s) {\n", parameters);
    text_append(text, fields.count > 0 ? "    const struct " FUNCTION_NAME " *given = arguments;\n"
                                       : "    (void)arguments;\n");
    EACH(k, fields) {
        const char *name = strrchr(fields.items[k], ' ') + 1;
        text_printf(text, "    %s%s = given->%s;\n", *name == '*' ? "" : "const ", fields.items[k],
                    name + (*name == '*'));
    }
}

const char *loop_define(LoopFunctions *functions, const char *text, const char *hint) {
    const char *name = map_get(&functions->names, text);
    if (name) {
        return name;
    }
    name = c_identifier(functions->identifiers, hint);
    map_put(&functions->names, text, name);
    for (const char *at = text; *at;) {
        const size_t length = strcspn(at, FUNCTION_NAME);
        text_append_bytes(&functions->definitions, at, length);
        at += length;
        if (*at) {
            text_append(&functions->definitions, name);
            at++;
        }
    }
    text_append(&functions->definitions, "\n");
    return name;
}

/* How many of the leading axes threads share. */
static int shared_axes(const FlatNest *flat, double cost) {
    const Shape extents = flat->nest.extents;
    double most_cycles = cost / ADDITIONS_PER_CYCLE;
    for (int axis = 0; axis < extents.rank; axis++) {
        most_cycles *= (double)extents.dims[axis]->most;
    }
    int count = 0;
    double least_items = 1;
    while (most_cycles >= LEAST_SHARED_CYCLES && count < extents.rank && count < MOST_SHARED_AXES &&
           least_items < ENOUGH_ITEMS && flat->independent_axes >> count & 1U) {
        const Dim *extent = extents.dims[count];
        if (count > 0 && count == extents.rank - 1 &&
            extent->most < (int64_t)ENOUGH_ITEMS * GRAIN) {
            break;
        }
        least_items *= fmax((double)extent->least, 1);
        count++;
    }
    return count;
}

/* How many loops enclose the test of the guard. */
static int guard_depth(const Nest *nest) {
    int depth = nest->extents.rank;
    while (depth > 0 && !nest->guard->has_self && !(nest->guard->indices >> (depth - 1) & 1U)) {
        depth--;
    }
    return depth;
}

static const char *pragma_of(const FlatNest *flat, int axis) {
    const Nest *nest = &flat->nest;
    int vector_axis = nest->extents.rank - 1;
    if (vector_axis > 0 && dim_is_constant(nest->extents.dims[vector_axis]) &&
        nest->extents.dims[vector_axis]->constant <= MOST_UNROLLED) {
        vector_axis--;
    }
    /* The pragma speaks for the loop within too: clang would reorder the steps of a short scan. */
    const unsigned covered = (1U << nest->extents.rank) - (1U << axis);
    if ((covered & ~flat->independent_axes) >> axis > 1) {
        return "PDRT_IN_ORDER";
    }
    if (axis != vector_axis || (covered & ~flat->independent_axes) || nest->value->has_reduce ||
        (nest->guard && guard_depth(nest) > axis) ||
        nest_is_conditional(&(Nest){.rank = 1, .index = nest->index, .value = nest->value})) {
        return NULL;
    }
    return axis == 0 && dim_is_constant(nest->extents.dims[0]) ? "PDRT_INDEPENDENT"
                                                               : "PDRT_INDEPENDENT_SHORT";
}

static void write_empty_check(Body *body) {
    const Shape extents = body->flat->nest.extents;
    Text condition = {.context = body->context};
    for (int axis = 0; axis < extents.rank; axis++) {
        if (extents.dims[axis]->least <= 0) {
            text_printf(&condition, "%s%s <= 0", condition.length > 0 ? " || " : "",
                        body_dim(body, extents.dims[axis]).text);
        }
    }
    if (condition.length > 0) {
        body_line(body, "if (%s) {", text_string(&condition));
        body_line(body, "    return;");
        body_line(body, "}");
    }
}

typedef struct Bounds {
    const char *first;
    const char *end;
} Bounds;

/* The part of a shared axis that lies in the range of points from `begin` to `end`. */
static Bounds shared_bounds(Body *body, int axis, int shared) {
    Context *context = body->context;
    const Shape extents = shape_part(body->flat->nest.extents, 0, shared);
    Module *module = extents.dims[0]->module;
    Bounds bounds = {"begin", "end"};
    if (axis > 0) {
        Index before = index_of(extents);
        for (int later = axis; later < shared; later++) {
            before.at[later] = expr_integer(module, 0);
        }
        const char *start = code_operand(
            context, body_dim(body, expr_as_dim(index_flatten(module, before, extents))));
        const Dim *span = shape_count(module, shape_part(extents, axis, shared));
        bounds.first = string_printf(context, "pdrt_max(begin - %s, 0)", start);
        bounds.end =
            string_printf(context, "pdrt_min(end - %s, %s)", start, body_dim(body, span).text);
    }
    if (axis + 1 < shared) {
        const char *stride = code_operand(
            context, body_dim(body, shape_count(module, shape_part(extents, axis + 1, shared))));
        bounds.first = string_printf(context, "%s / %s", bounds.first, stride);
        bounds.end = string_printf(context, "(%s - 1) / %s + 1", bounds.end, stride);
    }
    if (shared > 1) {
        body_line(body, "const int64_t end%d = %s;", axis, bounds.end);
        bounds.end = string_printf(context, "end%d", axis);
    }
    return bounds;
}

static void open_guard(Body *body, int depth) {
    const Nest *nest = &body->flat->nest;
    if (nest->guard && guard_depth(nest) == depth) {
        body_open(body, string_printf(body->context, "if (%s)", body_expr(body, nest->guard).text));
    }
}

static void write_loops(Body *body, int shared) {
    const Nest *nest = &body->flat->nest;
    const Exprs reductions = body_strip_reductions(body);
    for (int axis = 0; axis < nest->extents.rank; axis++) {
        open_guard(body, axis);
        const bool is_cut_short = axis == nest->extents.rank - 1 && body->flat->last_end;
        const Dim *end = is_cut_short ? body->flat->last_end : nest->extents.dims[axis];
        const Bounds bounds = axis < shared ? shared_bounds(body, axis, shared)
                                            : (Bounds){"0", body_dim(body, end).text};
        if (axis == nest->extents.rank - 1 && reductions.count > 0) {
            body_open_strips(body, reductions, bounds.first, bounds.end);
        } else {
            body_open_axis(body, axis, pragma_of(body->flat, axis), bounds.first, bounds.end);
        }
    }
    open_guard(body, nest->extents.rank);
    const char *subscript = body_expr(body, nest->index.at[0]).text;
    body_line(body, "result[%s] = %s;", subscript, body_expr(body, nest->value).text);
}

LoopFunction loop_function(LoopFunctions *functions, const FlatNest *flat, const char *hint) {
    const Shape extents = flat->nest.extents;
    Module *module = flat->nest.value->module;
    const double cost = fmin(1 + nest_cost(&flat->nest), (double)MAX_EXTENT);
    const int shared = module->target == TARGET_BAREMETAL ? 0 : shared_axes(flat, cost);
    Body *body = body_create(flat);
    LoopFunction function = {.body = body, .grain = 1, .cost = (int64_t)cost};
    write_empty_check(body);
    if (shared > 0) {
        function.shared_points = shape_count(module, shape_part(extents, 0, shared));
        function.inner_points = shape_count(module, shape_part(extents, shared, extents.rank));
    }
    if (shared > 0 && shared == extents.rank && cost < GRAIN * ADDITIONS_PER_CYCLE) {
        function.grain = GRAIN;
        body_line(body, "begin *= %d;", GRAIN);
        body_line(body, "end = pdrt_min(end * %d, %s);", GRAIN,
                  body_dim(body, function.shared_points).text);
    }
    write_loops(body, shared);
    const char *statements = body_finish(body);
    const Strings parameters = loop_declarations(body, true);
    Text text = {.context = body->context};
    if (shared > 0) {
        write_indirect(&text, parameters, "int64_t begin, int64_t end, int worker");
        text_append(&text, "    (void)worker;\n");
    } else {
        text_printf(&text, "%sstatic void " FUNCTION_NAME "(",
                    extents.rank > 0 ? "PDRT_NOINLINE " : "");
        EACH(k, parameters) {
            text_printf(&text, "%s%s", k > 0 ? ", " : "", parameters.items[k]);
        }
        text_append(&text, ") {\n");
    }
    text_printf(&text, "%s}\n", statements);
    function.name = loop_define(functions, text_string(&text), hint);
    return function;
}

static bool uses_position(const Expr *value) {
    const Exprs nodes = nest_nodes(&(Nest){.value = value});
    EACH(n, nodes) {
        const Expr *node = nodes.items[n];
        for (int k = 0; node->kind != EXPR_SELF && k < node->count; k++) {
            if (node->operands[k]->kind == EXPR_DIM && node->operands[k]->indices) {
                return true;
            }
        }
    }
    return false;
}

LoopFunction tile_function(LoopFunctions *functions, const FlatNest *flat, const char *hint) {
    Body *body = body_create(flat);
    body->tile_element = "line[i1 - column]";
    if (!uses_position(flat->nest.value)) {
        body_line(body, "if (stride == columns) {");
        body_line(body, "    columns *= rows;");
        body_line(body, "    rows = 1;");
        body_line(body, "}");
    }
    body_open_axis(body, 0, NULL, "row", "row + rows");
    body_line(body, "float *line = tile + (i0 - row) * stride;");
    body_open_axis(body, 1, nest_is_conditional(&flat->nest) ? NULL : "PDRT_INDEPENDENT_SHORT",
                   "column", "column + columns");
    body_line(body, "%s = %s;", body->tile_element, body_expr(body, flat->nest.value).text);
    const char *statements = body_finish(body);
    Text text = {.context = body->context};
    write_indirect(&text, loop_declarations(body, false),
                   "float *tile, int64_t stride,\n"
                   "        int64_t row, int64_t rows, int64_t column, int64_t columns");
    text_printf(&text, "%s}\n", statements);
    return (LoopFunction){.name = loop_define(functions, text_string(&text), hint), .body = body};
}
