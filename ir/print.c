/* Prints a module in the text form that docs/ir.md describes. */
#include "ir/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/ops.h"
#include "ir/syntax.h"
#include "support/text.h"

enum {
    MAX_PRINTED_ELEMENTS = 32,
    /* A larger subexpression gets a line of its own, which also bounds the nesting. */
    MAX_INLINE_NODES = 24
};

/* What is known of a node of the nest being printed. */
typedef struct Node {
    int uses;
    int inline_nodes;
    const char *binding; /* its name, if it has a line of its own */
} Node;

typedef VECTOR(const Atom *) Atoms;

typedef struct Printer {
    Context *context;
    Text text;
    bool is_whole;
    const Map *hidden; /* constants whose elements are left out, or NULL */
    int depth;
    Map names;       /* of values, by address */
    Map name_counts; /* how many values have each name */
    int unnamed_count;
    Map stand_ins;   /* by unnamed value: a name for it, if it is not to be numbered */
    Map *statements; /* or NULL if they are not wanted */
    Map seen_symbols;
    Atoms symbols;
    Map nodes;
    Map counter_names;
    Atoms counters; /* of the nest being printed, by id */
} Printer;

static void put(Printer *printer, const char *string) {
    text_append(&printer->text, string);
}

static void start_line(Printer *printer) {
    text_printf(&printer->text, "\n%*s", 2 * printer->depth, "");
}

static int compare_atoms(const void *left, const void *right) {
    return (*(const Atom *const *)left)->id - (*(const Atom *const *)right)->id;
}

static void sort_atoms(Atoms atoms) {
    if (atoms.count > 1) {
        qsort(atoms.items, (size_t)atoms.count, sizeof(const Atom *), compare_atoms);
    }
}

static void note_symbol(const Atom *symbol, void *state) {
    Printer *printer = state;
    if (!map_get_pointer(&printer->seen_symbols, symbol)) {
        map_put_pointer(&printer->seen_symbols, symbol, symbol);
        PUSH(printer->context, &printer->symbols, symbol);
    }
}

static void print_dim(Printer *printer, const Dim *dim) {
    dim_visit_symbols(dim, note_symbol, printer);
    put(printer, dim_string_named(dim, &printer->counter_names));
}

static void print_dims(Printer *printer, int count, const Dim *const *dims) {
    for (int i = 0; i < count; i++) {
        put(printer, i > 0 ? "," : "");
        print_dim(printer, dims[i]);
    }
}

static void print_shape(Printer *printer, const Shape *shape) {
    put(printer, "[");
    print_dims(printer, shape->rank, shape->dims);
    put(printer, "]");
}

static void print_type(Printer *printer, const Value *value) {
    if (value->is_array) {
        put(printer, "array");
        return;
    }
    put(printer, element_name(value->element));
    print_shape(printer, &value->shape);
}

static bool is_named(const Value *value) {
    return value->name && value->name[0];
}

static void name_after(Printer *printer, Values *waiting, const char *anchor) {
    EACH(i, *waiting) {
        map_put_pointer(&printer->stand_ins, waiting->items[i],
                        string_printf(printer->context, "%s.%d", anchor, i + 1));
    }
    waiting->count = 0;
}

static void add_waiting(Printer *printer, Values *waiting, Values values) {
    EACH(i, values) {
        if (!is_named(values.items[i])) {
            PUSH(printer->context, waiting, values.items[i]);
        }
    }
}

/* Weights come and go as constants are folded, so nothing is named after them. */
static void find_stand_ins(Printer *printer, const Block *block, Values *waiting) {
    add_waiting(printer, waiting, block->arguments);
    EACH(i, block->ops) {
        const Op *op = block->ops.items[i];
        EACH(j, op->blocks) {
            find_stand_ins(printer, op->blocks.items[j], waiting);
        }
        add_waiting(printer, waiting, op->results);
        for (int k = 0; k < op->results.count && op->definition != &op_constant; k++) {
            if (is_named(op->results.items[k])) {
                name_after(printer, waiting, op->results.items[k]->name);
            }
        }
    }
}

static const char *choose_name(Printer *printer, const Value *value) {
    const char *given = is_named(value) ? value->name : map_get_pointer(&printer->stand_ins, value);
    if (!given) {
        return string_printf(printer->context, "%d", printer->unnamed_count++);
    }
    char *name = string_printf(printer->context, "%s%s", is_digit(given[0]) ? "_" : "", given);
    for (char *at = name; *at; at++) {
        if (!is_word_character(*at)) {
            *at = '_';
        }
    }
    int *count = map_get(&printer->name_counts, name);
    if (!count) {
        count = NEW(printer->context, int);
        map_put(&printer->name_counts, name, count);
    }
    return ++*count == 1 ? name : string_printf(printer->context, "%s#%d", name, *count);
}

static void print_value(Printer *printer, const Value *value) {
    const char *name = map_get_pointer(&printer->names, value);
    if (!name) {
        name = choose_name(printer, value);
        map_put_pointer(&printer->names, value, name);
    }
    put(printer, "%");
    put(printer, name);
}

static void print_values(Printer *printer, int count, Value *const *values, bool with_types) {
    for (int i = 0; i < count; i++) {
        put(printer, i > 0 ? ", " : "");
        print_value(printer, values[i]);
        if (with_types) {
            put(printer, " : ");
            print_type(printer, values[i]);
        }
    }
}

static void print_scalar(Printer *printer, Element element, Scalar scalar) {
    if (element_is_float(element)) {
        put(printer, string_from_real(printer->context, scalar.real, element == ELEMENT_F32));
    } else {
        text_printf(&printer->text, "%" PRId64, scalar.integer);
    }
}

static const Operator *operator_of(const Expr *expr) {
    for (size_t i = 0; expr->kind == EXPR_APPLY && i < COUNT_OF(text_operators); i++) {
        if (text_operators[i].function == expr->function) {
            return &text_operators[i];
        }
    }
    return NULL;
}

static int precedence_of(const Expr *expr) {
    if (expr->kind == EXPR_DIM && !dim_as_atom(expr->dim)) {
        const bool is_product = expr->dim->count == 1 && expr->dim->constant == 0;
        return is_product ? PRECEDENCE_PRODUCT : PRECEDENCE_SUM;
    }
    const Operator *infix = operator_of(expr);
    return infix ? infix->precedence : PRECEDENCE_PRIMARY;
}

static void print_expr(Printer *printer, const Expr *expr, int least_precedence);

static void print_exprs(Printer *printer, int count, const Expr *const *exprs) {
    for (int i = 0; i < count; i++) {
        put(printer, i > 0 ? ", " : "");
        print_expr(printer, exprs[i], PRECEDENCE_ANY);
    }
}

static void print_constant(Printer *printer, const Expr *expr) {
    const bool is_plain = expr->element == ELEMENT_I64 ||
                          (expr->element == ELEMENT_F32 && isfinite(expr->constant.real));
    if (!is_plain) {
        text_printf(&printer->text, "%s(", element_name(expr->element));
    }
    print_scalar(printer, expr->element, expr->constant);
    put(printer, is_plain ? "" : ")");
}

static void print_load(Printer *printer, const Expr *load) {
    const Expr *predicate = load->kind == EXPR_LOAD ? expr_predicate(load) : NULL;
    const int rank = load->count - (predicate != NULL);
    if (load->kind == EXPR_LOAD) {
        print_value(printer, load->value);
    } else {
        put(printer, "self");
    }
    put(printer, "[");
    print_exprs(printer, rank, load->operands);
    if (predicate) {
        put(printer, "; if ");
        print_expr(printer, predicate, PRECEDENCE_ANY);
    }
    put(printer, "]");
}

static void print_apply(Printer *printer, const Expr *expr) {
    const Operator *infix = operator_of(expr);
    if (infix) {
        print_expr(printer, expr->operands[0], infix->precedence);
        text_printf(&printer->text, " %s ", infix->spelling);
        print_expr(printer, expr->operands[1], infix->precedence + 1);
        return;
    }
    put(printer, expr->function == FUNCTION_CAST ? element_name(expr->element)
                                                 : function_table[expr->function].name);
    put(printer, "(");
    print_exprs(printer, expr->count, expr->operands);
    put(printer, ")");
}

static void print_reduce(Printer *printer, const Expr *expr) {
    text_printf(&printer->text, "reduce_%s(", function_table[expr->function].name);
    print_dim(printer, expr->dim);
    put(printer, ", ");
    const Dim *extent = dim_as_atom(expr->dim)->extent;
    const bool spans_extent = extent && expr->operands[0] == expr_integer(expr->module, 0) &&
                              expr->operands[1] == expr_dim(extent);
    const int first = spans_extent ? 2 : 0;
    print_exprs(printer, expr->count - first, expr->operands + first);
    put(printer, ")");
}

static void print_expr(Printer *printer, const Expr *expr, int least_precedence) {
    const Node *node = map_get_pointer(&printer->nodes, expr);
    if (node->binding) {
        put(printer, node->binding);
        return;
    }
    const bool is_enclosed = precedence_of(expr) < least_precedence;
    put(printer, is_enclosed ? "(" : "");
    switch (expr->kind) {
    case EXPR_CONSTANT:
        print_constant(printer, expr);
        break;
    case EXPR_DIM:
        print_dim(printer, expr->dim);
        break;
    case EXPR_LOAD:
    case EXPR_SELF:
        print_load(printer, expr);
        break;
    case EXPR_APPLY:
        print_apply(printer, expr);
        break;
    case EXPR_REDUCE:
        print_reduce(printer, expr);
        break;
    }
    put(printer, is_enclosed ? ")" : "");
}

static void note_counter(Printer *printer, const Atom *counter) {
    EACH(i, printer->counters) {
        if (printer->counters.items[i] == counter) {
            return;
        }
    }
    PUSH(printer->context, &printer->counters, counter);
}

static Node *node_of(const Printer *printer, const Expr *expr) {
    return map_get_pointer(&printer->nodes, expr);
}

/* Finds the nest's counters, and returns the nodes that need a line of their own. */
static Exprs survey_nest(Printer *printer, const Nest *nest) {
    const Exprs exprs = nest_nodes(nest);
    printer->nodes = (Map){.context = printer->context};
    printer->counters.count = 0;
    EACH(i, exprs) {
        const Expr *expr = exprs.items[i];
        map_put_pointer(&printer->nodes, expr, NEW(printer->context, Node));
        EACH(j, *expr) {
            node_of(printer, expr->operands[j])->uses++;
        }
        if (expr->kind == EXPR_REDUCE) {
            note_counter(printer, dim_as_atom(expr->dim));
        }
    }
    /* Numbered within their nest, so that the text does not depend on their ids. */
    sort_atoms(printer->counters);
    EACH(i, printer->counters) {
        map_put_pointer(&printer->counter_names, printer->counters.items[i],
                        string_printf(printer->context, "k%d", i));
    }
    node_of(printer, nest->value)->uses++;
    if (nest->guard) {
        node_of(printer, nest->guard)->uses++;
    }
    for (int axis = 0; axis < nest->rank; axis++) {
        node_of(printer, nest->index.at[axis])->uses++;
    }
    Exprs bound = {0};
    EACH(i, exprs) {
        const Expr *expr = exprs.items[i];
        Node *node = node_of(printer, expr);
        node->inline_nodes = 1;
        EACH(j, *expr) {
            node->inline_nodes += node_of(printer, expr->operands[j])->inline_nodes;
        }
        if (expr->count > 0 && (node->uses > 1 || node->inline_nodes > MAX_INLINE_NODES)) {
            node->inline_nodes = 1;
            PUSH(printer->context, &bound, expr);
        }
    }
    return bound;
}

static void print_store(Printer *printer, const Nest *nest) {
    put(printer, "self[");
    print_exprs(printer, nest->rank, nest->index.at);
    put(printer, "] = ");
    print_expr(printer, nest->value, PRECEDENCE_ANY);
    if (nest->guard) {
        put(printer, " if ");
        print_expr(printer, nest->guard, PRECEDENCE_ANY);
    }
}

static void print_nest(Printer *printer, const Nest *nest) {
    const Exprs bound = survey_nest(printer, nest);
    start_line(printer);
    put(printer, "for ");
    print_shape(printer, &nest->extents);
    if (bound.count == 0 && printer->counters.count == 0) {
        put(printer, " ");
        print_store(printer, nest);
        return;
    }
    put(printer, " {");
    printer->depth++;
    EACH(i, printer->counters) {
        start_line(printer);
        text_printf(&printer->text, "counter k%d", i);
        if (printer->counters.items[i]->extent) {
            put(printer, " < ");
            print_dim(printer, printer->counters.items[i]->extent);
        }
    }
    EACH(i, bound) {
        const char *binding = string_printf(printer->context, "$%d", i);
        start_line(printer);
        text_printf(&printer->text, "%s = ", binding);
        print_expr(printer, bound.items[i], PRECEDENCE_ANY);
        node_of(printer, bound.items[i])->binding = binding;
    }
    start_line(printer);
    print_store(printer, nest);
    printer->depth--;
    start_line(printer);
    put(printer, "}");
}

static void print_elements(Printer *printer, const Op *op) {
    const Value *value = op_result(op);
    const int64_t count = value_count(value)->constant;
    const bool is_hidden = printer->hidden && map_get_pointer(printer->hidden, value);
    if (!op->data || is_hidden || (count > MAX_PRINTED_ELEMENTS && !printer->is_whole)) {
        put(printer, " ...");
        return;
    }
    put(printer, " [");
    for (int64_t i = 0; i < count; i++) {
        put(printer, i > 0 ? ", " : "");
        print_scalar(printer, value->element, element_read(value->element, op->data, i));
    }
    put(printer, "]");
}

static bool is_word(const char *string) {
    const char *end = string;
    while (is_word_character(*end)) {
        end++;
    }
    return !*end && end > string && !is_digit(string[0]) && string[0] != '.';
}

static void print_attribute(Printer *printer, const Attribute *attribute) {
    put(printer, " ");
    if (is_word(attribute->name)) {
        put(printer, attribute->name);
    } else {
        text_append_quoted(&printer->text, attribute->name);
    }
    put(printer, "=");
    if (attribute->kind == ATTRIBUTE_STRING) {
        text_append_quoted(&printer->text, attribute->string);
        return;
    }
    put(printer, attribute->kind == ATTRIBUTE_REALS && attribute->reals.count == 0 ? "f64" : "");
    put(printer, attribute->is_list ? "[" : "");
    if (attribute->kind == ATTRIBUTE_DIMS) {
        print_dims(printer, attribute->dims.count, attribute->dims.items);
    } else {
        EACH(i, attribute->reals) {
            put(printer, i > 0 ? "," : "");
            print_scalar(printer, ELEMENT_F64, (Scalar){.real = attribute->reals.items[i]});
        }
    }
    put(printer, attribute->is_list ? "]" : "");
}

static void print_op(Printer *printer, const Op *op);

static void print_block(Printer *printer, const Block *block) {
    if (block->arguments.count > 0) {
        put(printer, " (");
        print_values(printer, block->arguments.count, block->arguments.items, true);
        put(printer, ")");
    }
    put(printer, " {");
    printer->depth++;
    EACH(i, block->ops) {
        print_op(printer, block->ops.items[i]);
    }
    if (block->results.count > 0) {
        start_line(printer);
        put(printer, "yield ");
        print_values(printer, block->results.count, block->results.items, false);
    }
    printer->depth--;
    start_line(printer);
    put(printer, "}");
}

/* Keeps what has been printed from `start` on, less its indentation. */
static void keep_statement(Printer *printer, const Op *op, size_t start) {
    Text statement = {.context = printer->context};
    for (const char *line = printer->text.characters + start; *line;) {
        const size_t length = strcspn(line, "\n");
        text_append_bytes(&statement, line, length + (line[length] != '\0'));
        line += length + (line[length] ? 1 + 2 * (size_t)printer->depth : 0);
    }
    map_put_pointer(printer->statements, op, text_string(&statement));
}

static void print_op(Printer *printer, const Op *op) {
    start_line(printer);
    const size_t start = printer->text.length;
    print_values(printer, op->results.count, op->results.items, false);
    put(printer, op->results.count > 0 ? " = " : "");
    const bool has_function = op->definition == &op_elementwise || op->definition == &op_reduce;
    put(printer, op->definition == &op_reduce ? "reduce_" : "");
    put(printer, has_function ? function_table[op->function].name : op->definition->name);
    put(printer, op->argument_count > 0 ? " " : "");
    print_values(printer, op->argument_count, op->operands.items, false);
    if (op->definition == &op_constant) {
        print_elements(printer, op);
    }
    EACH(i, op->attributes) {
        print_attribute(printer, &op->attributes.items[i]);
    }
    put(printer, op->symbols.count > 0 ? " defines " : "");
    print_dims(printer, op->symbols.count, op->symbols.items);
    EACH(i, op->results) {
        put(printer, i > 0 ? ", " : " : ");
        print_type(printer, op->results.items[i]);
    }
    if (op->origin) {
        put(printer, " from ");
        text_append_quoted(&printer->text, op->origin);
    }
    printer->depth++;
    EACH(i, op->nests) {
        print_nest(printer, &op->nests.items[i]);
    }
    printer->depth--;
    if (printer->statements) {
        keep_statement(printer, op, start);
    }
    EACH(i, op->blocks) {
        print_block(printer, op->blocks.items[i]);
    }
}

static void print_ports(Printer *printer, Ports ports, bool are_inputs) {
    EACH(i, ports) {
        const Port *port = &ports.items[i];
        put(printer, are_inputs ? "\ninput " : "\noutput ");
        text_append_quoted(&printer->text, port->name);
        put(printer, " ");
        print_values(printer, 1, &port->value, are_inputs);
        put(printer, port->lod_levels > 0 ? " lod " : "");
        print_values(printer, port->lod_levels, port->lod, are_inputs);
    }
    put(printer, ports.count > 0 ? "\n" : "");
}

static void print_user_kernel(Printer *printer, const UserKernel *kernel) {
    const char *const parts[] = {kernel->name, kernel->header, kernel->source};
    put(printer, "\nkernel");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        put(printer, " ");
        text_append_quoted(&printer->text, parts[i]);
    }
    put(printer, "\n");
}

static Printer printer_create(Context *context) {
    const Map empty = {.context = context};
    return (Printer){.context = context,
                     .text = {.context = context},
                     .names = empty,
                     .name_counts = empty,
                     .stand_ins = empty,
                     .counter_names = empty,
                     .seen_symbols = empty};
}

static const char *print_module(Printer *printer, const Module *module) {
    print_ports(printer, module->inputs, true);
    EACH(i, module->body->ops) {
        print_op(printer, module->body->ops.items[i]);
    }
    put(printer, module->body->ops.count > 0 ? "\n" : "");
    print_ports(printer, module->outputs, false);
    EACH(i, module->user_kernels) {
        print_user_kernel(printer, &module->user_kernels.items[i]);
    }

    /* The symbols come first, but only now is it known which occur. */
    Text text = {.context = printer->context};
    text_printf(&text, TEXT_MAGIC " %d\n%s", TEXT_VERSION, printer->symbols.count > 0 ? "\n" : "");
    sort_atoms(printer->symbols);
    EACH(i, printer->symbols) {
        const Atom *symbol = printer->symbols.items[i];
        text_printf(&text, "symbol %s in [%" PRId64 ", %" PRId64 "]\n", symbol->name, symbol->least,
                    symbol->most);
    }
    text_append(&text, text_string(&printer->text));
    return text_string(&text);
}

const char *module_print(const Module *module) {
    Printer printer = printer_create(module->context);
    return print_module(&printer, module);
}

const char *module_print_whole(const Module *module) {
    Printer printer = printer_create(module->context);
    printer.is_whole = true;
    return print_module(&printer, module);
}

/* A small weight of integers may shape the graph, unless it only starts a variable. */
static void find_free_weights(Map *weights, const Block *block) {
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        if (op->definition == &op_variable) {
            map_put_pointer(weights, op->operands.items[0], op);
        } else if (op->data && value_is_weight(op_result(op)) && !op_result(op)->known) {
            map_put_pointer(weights, op_result(op), op);
        }
        EACH(b, op->blocks) {
            find_free_weights(weights, op->blocks.items[b]);
        }
    }
}

const char *module_print_graph(Context *context, const Module *module) {
    Map weights = {.context = context};
    find_free_weights(&weights, module->body);
    Printer printer = printer_create(context);
    printer.hidden = &weights;
    return print_module(&printer, module);
}

Printout module_print_stable(const Module *module) {
    Printout printout = {.statements = {.context = module->context}};
    Printer printer = printer_create(module->context);
    printer.statements = &printout.statements;
    Values waiting = {0};
    find_stand_ins(&printer, module->body, &waiting);
    printout.text = print_module(&printer, module);
    printout.names = printer.names;
    return printout;
}
