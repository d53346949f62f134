/* Turns expressions into statements. A node is computed once, in the outermost loop that it can
 * be, but never outside a guard or a reduction: its loads may be in range only there. */
#include "codegen/c/body.h"

#include "ir/estimate.h"

#include <assert.h>
#include <string.h>

enum { LONGEST_INLINE = 56, STRIP = 64, FEWEST_VECTORISED_TERMS = 16, MOST_FLOAT_TERMS = 256 };

/* A search for an extremum keeps so many going at once, if it has enough items to pay for that. */
enum { LANES = 32, FEWEST_LANED_ITEMS = 128 };

struct Scope {
    Scope *outer;
    int depth;
    unsigned axis; /* the bit of the axis that it runs over, or 0 if nothing may leave it */
    const char *pragma;
    const char *header;
    Text text;
    Map codes; /* of the nodes that are held in variables */
};

static void open_scope(Body *body, unsigned axis, const char *pragma, const char *header) {
    Scope *scope = NEW(body->context, Scope);
    *scope = (Scope){.outer = body->scope,
                     .depth = body->scope ? body->scope->depth + 1 : 1,
                     .axis = axis,
                     .pragma = pragma,
                     .header = header,
                     .text = {.context = body->context},
                     .codes = {.context = body->context}};
    body->scope = scope;
}

/* A header is written only now, after all that was moved out of the scope. */
static void close_scope(Body *body) {
    const Scope *scope = body->scope;
    body->scope = scope->outer;
    if (scope->pragma) {
        body_line(body, "%s", scope->pragma);
    }
    body_line(body, "%s {", scope->header);
    text_append(&body->scope->text, text_string(&scope->text));
    body_line(body, "}");
}

static void count_user(Body *body, const Expr *expr) {
    int *users = map_get_pointer(&body->users, expr);
    if (!users) {
        users = NEW(body->context, int);
        map_put_pointer(&body->users, expr, users);
    }
    ++*users;
}

Body *body_create(const FlatNest *flat) {
    Context *context = flat->nest.value->module->context;
    Body *body = NEW(context, Body);
    *body = (Body){.context = context,
                   .flat = flat,
                   .users = {.context = context},
                   .names = {.context = context}};
    open_scope(body, 0, NULL, NULL);
    const Exprs nodes = nest_nodes(&flat->nest);
    EACH(n, nodes) {
        EACH(k, *nodes.items[n]) {
            count_user(body, nodes.items[n]->operands[k]);
        }
    }
    return body;
}

const char *body_finish(Body *body) {
    while (body->scope->outer) {
        close_scope(body);
    }
    return text_string(&body->scope->text);
}

void body_line(Body *body, const char *format, ...) {
    Text *text = &body->scope->text;
    text_printf(text, "%*s", 4 * body->scope->depth, "");
    va_list arguments;
    va_start(arguments, format);
    text_printf_list(text, format, arguments);
    va_end(arguments);
    text_append(text, "\n");
}

static const char *loop_header(const Body *body, const char *name, const char *first,
                               const char *end) {
    return string_printf(body->context, "for (int64_t %s = %s; %s < %s; %s++)", name, first, name,
                         end, name);
}

void body_open_axis(Body *body, int axis, const char *pragma, const char *first, const char *end) {
    open_scope(body, 1U << axis, pragma,
               loop_header(body, string_printf(body->context, "i%d", axis), first, end));
}

void body_open(Body *body, const char *header) {
    open_scope(body, 0, NULL, header);
}

static const char *add_parameter(Body *body, const void *key, Parameter parameter) {
    parameter.name = parameter.atom ? string_printf(body->context, "d%d", body->size_count++)
                                    : string_printf(body->context, "x%d", body->pointer_count++);
    PUSH(body->context, &body->parameters, parameter);
    map_put_pointer(&body->names, key, parameter.name);
    return parameter.name;
}

static const char *new_variable(Body *body, const char *stem) {
    return string_printf(body->context, "%s%d", stem, body->variable_count++);
}

/* What an open scope already holds for an expression or an atom, or NULL. */
static const Code *recall(const Body *body, const void *node) {
    const Code *code = NULL;
    for (const Scope *scope = body->scope; scope && !code; scope = scope->outer) {
        code = map_get_pointer(&scope->codes, node);
    }
    return code;
}

static Code remember(Body *body, const void *node, Code code) {
    map_put_pointer(&body->scope->codes, node, COPY_ARRAY(body->context, Code, &code, 1));
    return code;
}

/* Makes current the outermost scope that can compute what depends on these axes. */
static void leave_other_axes(Body *body, unsigned indices) {
    while (body->scope->axis != 0 && !(indices & body->scope->axis)) {
        body->scope = body->scope->outer;
        assert(body->scope);
    }
}

static AtomNamer name_atom;

/* A division by a variable may trap, so a C compiler leaves it in the innermost loop. */
static const char *name_quotient(Body *body, const Atom *atom) {
    const Code *known = recall(body, atom);
    if (known) {
        return known->text;
    }
    Scope *const current = body->scope;
    leave_other_axes(body, atom->indices);
    const Code quotient = c_atom(atom, name_atom, body);
    const char *name = remember(body, atom, (Code){new_variable(body, "q"), false}).text;
    body_line(body, "const int64_t %s = %s;", name, quotient.text);
    body->scope = current;
    return name;
}

static const char *name_atom(const Atom *atom, void *state) {
    Body *body = state;
    const char *name = map_get_pointer(&body->names, atom);
    if (name || atom->kind == ATOM_AXIS) {
        return name ? name : string_printf(body->context, "i%d", atom->axis);
    }
    assert(atom->kind != ATOM_COUNTER);
    if (!atom->indices) {
        return add_parameter(body, atom, (Parameter){.atom = atom});
    }
    return atom->kind == ATOM_FLOOR_DIVIDE && !dim_is_constant(atom->right)
               ? name_quotient(body, atom)
               : NULL;
}

static const char *name_operand(Body *body, const Value *flat) {
    const char *name = map_get_pointer(&body->names, flat);
    for (const FlatOperand *operand = body->flat->operands.items; !name; operand++) {
        name = operand->flat == flat ? add_parameter(body, flat, (Parameter){.operand = operand})
                                     : NULL;
    }
    return name;
}

Code body_dim(Body *body, const Dim *dim) {
    return c_dim(dim, name_atom, body);
}

static Code translate(Body *body, const Expr *expr, bool needs_variable);

/* The most items that a reduction can have, counting those of the ones directly within it. */
static double most_items(const Expr *reduction) {
    double items = 1;
    for (const Expr *level = reduction; level->kind == EXPR_REDUCE; level = level->operands[2]) {
        const Dim *begin = expr_as_dim(level->operands[0]);
        const Dim *end = expr_as_dim(level->operands[1]);
        items *= begin && end ? (double)end->most - (double)begin->least : (double)MAX_EXTENT;
    }
    return items;
}

/* Long sums of floats are taken in doubles, lest the small terms be lost. Firmware has none. */
static Element total_element(const Expr *reduction) {
    return reduction->module->target != TARGET_BAREMETAL && reduction->element == ELEMENT_F32 &&
                   reduction->function == FUNCTION_ADD && most_items(reduction) > MOST_FLOAT_TERMS
               ? ELEMENT_F64
               : reduction->element;
}

/* Loads that are in range only under a condition must not be vectorised regardless. */
static bool has_predicated_load(const Expr *expr) {
    return nest_is_conditional(&(Nest){.value = expr});
}

/* Opens the loops of a reduction and of those of the same kind directly within it, as far as
 * their bounds are free of `free_axes`. Returns what they reduce. */
static const Expr *open_counters(Body *body, const Expr *reduction, unsigned free_axes) {
    const Function function = reduction->function;
    const Expr *item = reduction;
    while (item->kind == EXPR_REDUCE && item->function == function &&
           !((item->operands[0]->indices | item->operands[1]->indices) & free_axes)) {
        const char *first = body_expr(body, item->operands[0]).text;
        const char *end = code_operand(body->context, translate(body, item->operands[1], true));
        const char *counter = new_variable(body, "k");
        map_put_pointer(&body->names, dim_as_atom(item->dim), counter);
        const bool is_long = most_items(item) >= FEWEST_VECTORISED_TERMS;
        item = item->operands[2];
        /* The pragma also lets a sum be taken in another order. */
        const bool vectorises = !body->is_for_device && is_long && free_axes == 0 &&
                                function == FUNCTION_ADD && !item->has_reduce &&
                                element_is_float(item->element) && !has_predicated_load(item);
        open_scope(body, 0, vectorises ? "PDRT_INDEPENDENT" : NULL,
                   loop_header(body, counter, first, end));
    }
    return item;
}

static const char *combined(const Body *body, const Expr *reduction, const char *total, Code item) {
    const Function function = reduction->function;
    const Element element = reduction->element;
    const Code operands[] = {{total, false}, item};
    if (element_is_float(element) && (function == FUNCTION_MIN || function == FUNCTION_MAX)) {
        return string_printf(body->context, "pdrt_reduce_%s%c(%s, %s)",
                             function_table[function].name, element == ELEMENT_F32 ? 'f' : 'd',
                             total, item.text);
    }
    return c_apply(body->context, function, element, element, operands).text;
}

static void accumulate(Body *body, const Expr *reduction, const char *total, Code item) {
    body_line(body, "%s = %s;", total, combined(body, reduction, total, item));
}

static const char *identity(const Body *body, const Expr *reduction) {
    const Element element = total_element(reduction);
    return c_constant(body->context, element, function_identity(reduction->function, element)).text;
}

static Code reduced(Body *body, const Expr *reduction, const char *total) {
    const Code code = {total, false};
    return remember(body, reduction,
                    total_element(reduction) == reduction->element
                        ? code
                        : c_apply(body->context, FUNCTION_CAST, ELEMENT_F64, ELEMENT_F32, &code));
}

/* No compiler vectorises a running extremum of reals, so each lane gets one of its own. */
static void accumulate_in_lanes(Body *body, const Expr *reduction, const char *total) {
    Context *context = body->context;
    const char *first = code_operand(context, translate(body, reduction->operands[0], true));
    const char *end = code_operand(context, translate(body, reduction->operands[1], true));
    const char *lanes = new_variable(body, "lanes");
    const char *start = new_variable(body, "start");
    const char *counter = new_variable(body, "k");
    const char *each_lane = loop_header(body, counter, "0", string_printf(context, "%d", LANES));
    map_put_pointer(&body->names, dim_as_atom(reduction->dim), counter);
    body_line(body, "%s %s[%d];", element_c_type(reduction->element), lanes, LANES);
    body_open(body, each_lane);
    body_line(body, "%s[%s] = %s;", lanes, counter, total);
    close_scope(body);
    body_open(body, string_printf(context, "for (int64_t %s = %s; %s < %s; %s += %d)", start, first,
                                  start, end, start, LANES));
    open_scope(body, 0, "PDRT_INDEPENDENT_SHORT",
               loop_header(body, counter, start,
                           string_printf(context, "pdrt_min(%s + %d, %s)", start, LANES, end)));
    accumulate(body, reduction, string_printf(context, "%s[%s - %s]", lanes, counter, start),
               body_expr(body, reduction->operands[2]));
    close_scope(body);
    close_scope(body);
    body_open(body, each_lane);
    accumulate(body, reduction, total,
               (Code){string_printf(context, "%s[%s]", lanes, counter), false});
}

static bool suits_lanes(const Expr *reduction) {
    const Expr *item = reduction->operands[2];
    const Dim *extent = dim_as_atom(reduction->dim)->extent;
    return (reduction->function == FUNCTION_MIN || reduction->function == FUNCTION_MAX) &&
           element_is_float(reduction->element) && extent &&
           dim_estimate(extent) >= FEWEST_LANED_ITEMS && !item->has_reduce &&
           !has_predicated_load(item);
}

static Code translate_reduction(Body *body, const Expr *reduction) {
    const Scope *home = body->scope;
    const char *total = new_variable(body, "total");
    body_line(body, "%s %s = %s;", element_c_type(total_element(reduction)), total,
              identity(body, reduction));
    if (!body->is_for_device && suits_lanes(reduction)) {
        accumulate_in_lanes(body, reduction, total);
    } else {
        accumulate(body, reduction, total, body_expr(body, open_counters(body, reduction, 0)));
    }
    while (body->scope != home) {
        close_scope(body);
    }
    return reduced(body, reduction, total);
}

void body_reduce_in_crew(Body *body, const Expr *reduction) {
    Context *context = body->context;
    const char *type = element_c_type(total_element(reduction));
    const Code first = body_expr(body, reduction->operands[0]);
    const char *end = code_operand(context, translate(body, reduction->operands[1], true));
    const char *total = new_variable(body, "total");
    const char *counter = new_variable(body, "k");
    const bool is_from_zero = string_equals(first.text, "0");
    map_put_pointer(&body->names, dim_as_atom(reduction->dim), counter);
    body_line(body, "%s %s = %s;", type, total, identity(body, reduction));
    body_open(body,
              string_printf(context, "for (int64_t %s = %s%screw.member; %s < %s; %s += crew.size)",
                            counter, is_from_zero ? "" : code_operand(context, first),
                            is_from_zero ? "" : " + ", counter, end, counter));
    accumulate(body, reduction, total, body_expr(body, reduction->operands[2]));
    close_scope(body);
    body_line(body, "%s = crew.combine(%s, [](%s a, %s b) { return %s; });", total, total, type,
              type, combined(body, reduction, "a", (Code){"b", false}));
    reduced(body, reduction, total);
}

static Code translate_access(Body *body, const Expr *expr) {
    if (expr->kind == EXPR_SELF && body->tile_element) {
        return (Code){body->tile_element, false};
    }
    const char *memory = expr->kind == EXPR_SELF ? "result" : name_operand(body, expr->value);
    const char *element =
        string_printf(body->context, "%s[%s]", memory, body_expr(body, expr->operands[0]).text);
    if (!expr_predicate(expr)) {
        return (Code){element, false};
    }
    const char *predicate = code_operand(body->context, body_expr(body, expr_predicate(expr)));
    return (Code){string_printf(body->context, "%s ? %s : 0", predicate, element), true};
}

static Code translate_apply(Body *body, const Expr *expr) {
    Code operands[3];
    EACH(k, *expr) {
        /* With both arms at hand, a select is no branch. */
        operands[k] =
            translate(body, expr->operands[k], expr->function == FUNCTION_SELECT && k > 0);
    }
    return c_apply(body->context, expr->function, expr->operands[expr->count - 1]->element,
                   expr->element, operands);
}

static Code translate(Body *body, const Expr *expr, bool needs_variable) {
    if (expr->kind == EXPR_CONSTANT) {
        return c_constant(body->context, expr->element, expr->constant);
    }
    if (expr->kind == EXPR_DIM) {
        return body_dim(body, expr->dim);
    }
    Scope *const current = body->scope;
    assert(current);
    const Code *known = recall(body, expr);
    if (known) {
        return *known;
    }
    if (!expr->has_self) {
        leave_other_axes(body, expr->indices);
    }
    Code code = expr->kind == EXPR_REDUCE  ? translate_reduction(body, expr)
                : expr->kind == EXPR_APPLY ? translate_apply(body, expr)
                                           : translate_access(body, expr);
    const int *users = map_get_pointer(&body->users, expr);
    needs_variable |=
        body->scope != current || (users && (*users > 1 || strlen(code.text) > LONGEST_INLINE));
    if (needs_variable && expr->kind != EXPR_REDUCE) {
        const char *name = new_variable(body, "t");
        body_line(body, "const %s %s = %s;", element_c_type(expr->element), name, code.text);
        code = remember(body, expr, (Code){name, false});
    }
    body->scope = current;
    return code;
}

Code body_expr(Body *body, const Expr *expr) {
    return translate(body, expr, false);
}

static bool suits_strips(const Expr *reduction, const Dim *axis) {
    if ((reduction->operands[0]->indices | reduction->operands[1]->indices) & axis->indices) {
        return false;
    }
    const Exprs nodes = nest_nodes(&(Nest){.value = reduction});
    bool is_adjacent = false;
    EACH(k, nodes) {
        const Expr *node = nodes.items[k];
        if (node->kind == EXPR_LOAD && node->indices & USES_COUNTER) {
            const Dim *slope = subscript_slope(node->operands[0], axis);
            if (!slope || (!dim_is(slope, 0) && !dim_is(slope, 1))) {
                return false;
            }
            is_adjacent |= dim_is(slope, 1);
        }
    }
    return is_adjacent;
}

static void find_strip_reductions(const Expr *expr, const Dim *axis, Map *seen, Exprs *found) {
    if (!expr->has_reduce || map_get_pointer(seen, expr)) {
        return;
    }
    map_put_pointer(seen, expr, expr);
    if (expr->kind != EXPR_REDUCE) {
        EACH(k, *expr) {
            find_strip_reductions(expr->operands[k], axis, seen, found);
        }
    } else if (suits_strips(expr, axis)) {
        PUSH(seen->context, found, expr);
    }
}

Exprs body_strip_reductions(const Body *body) {
    enum { NARROWEST = 4 };
    const Nest *nest = &body->flat->nest;
    const int last = nest->extents.rank - 1;
    Exprs found = {0};
    if (last >= 0 && !nest->guard && !nest->value->has_self &&
        nest->extents.dims[last]->most >= NARROWEST) {
        Map seen = {.context = body->context};
        find_strip_reductions(nest->value, dim_axis(last, nest->extents.dims[last]), &seen, &found);
    }
    return found;
}

void body_open_strips(Body *body, Exprs reductions, const char *first, const char *end) {
    Context *context = body->context;
    const int last = body->flat->nest.extents.rank - 1;
    const Dim *extent = body->flat->nest.extents.dims[last];
    const bool is_one_strip = extent->most <= STRIP && string_equals(first, "0");
    if (!is_one_strip) {
        open_scope(body, 1U << last, NULL,
                   string_printf(context, "for (int64_t strip = %s; strip < %s; strip += %d)",
                                 first, end, STRIP));
        body_line(body, "const int64_t strip_end = pdrt_min(strip + %d, %s);", STRIP, end);
        first = "strip";
        end = "strip_end";
    }
    const Scope *home = body->scope;
    const char *axis = string_printf(context, "i%d", last);
    EACH(k, reductions) {
        const Expr *reduction = reductions.items[k];
        const char *totals = new_variable(body, "totals");
        const char *total =
            string_printf(context, "%s[%s%s]", totals, axis, is_one_strip ? "" : " - strip");
        body_line(body, "%s %s[%d];", element_c_type(total_element(reduction)), totals, STRIP);
        body_open(body, loop_header(body, axis, first, end));
        body_line(body, "%s = %s;", total, identity(body, reduction));
        close_scope(body);
        const Expr *item = open_counters(body, reduction, 1U << last);
        body_open_axis(body, last, has_predicated_load(item) ? NULL : "PDRT_INDEPENDENT_SHORT",
                       first, end);
        accumulate(body, reduction, total, body_expr(body, item));
        while (body->scope != home) {
            close_scope(body);
        }
        reduced(body, reduction, total);
    }
    body_open_axis(body, last, NULL, first, end);
}
