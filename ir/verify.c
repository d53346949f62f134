/* Checks what op_check cannot see in one op alone: definitions, scopes and ports. */
#include "ir/verify.h"

#include "support/text.h"

#include <assert.h>

typedef struct Definition {
    bool is_visible;
    const Op *user; /* the latest op that has it among its operands */
} Definition;

typedef struct Verifier {
    Module *module;
    const Map *places;
    Map definitions;            /* of values and symbols, by address */
    VECTOR(Definition *) scope; /* the visible ones, innermost last */
    const Op *op;               /* being checked, or else NULL */
    const Port *port;
} Verifier;

static _Noreturn void reject(const Verifier *verifier, const char *format, ...) PRINTF_LIKE(2);

static _Noreturn void reject(const Verifier *verifier, const char *format, ...) {
    Text text = {.context = verifier->module->context};
    if (verifier->op) {
        text_printf(&text, "the op '%s' ", verifier->op->definition->name);
        if (verifier->op->origin) {
            text_printf(&text, "from %s ", verifier->op->origin);
        }
    } else {
        text_printf(&text, "the port '%s' ", verifier->port->name);
    }
    va_list arguments;
    va_start(arguments, format);
    text_printf_list(&text, format, arguments);
    va_end(arguments);
    context_fail(text.context, "%s", text_string(&text));
}

static void focus(Verifier *verifier, const Op *op, const Port *port) {
    assert(op || port);
    verifier->op = op;
    verifier->port = port;
    const void *key = op ? (const void *)op : port->name;
    const char *place = verifier->places ? map_get_pointer(verifier->places, key) : NULL;
    if (place) {
        context_set_place(verifier->module->context, place);
    }
}

/* Returns false if `item` was defined before. */
static bool define(Verifier *verifier, const void *item) {
    if (map_get_pointer(&verifier->definitions, item)) {
        return false;
    }
    Definition *definition = NEW(verifier->definitions.context, Definition);
    definition->is_visible = true;
    map_put_pointer(&verifier->definitions, item, definition);
    PUSH(verifier->definitions.context, &verifier->scope, definition);
    return true;
}

/* What is wrong with using `item` here, or NULL. */
static const char *use_problem(const Verifier *verifier, const void *item) {
    const Definition *definition = map_get_pointer(&verifier->definitions, item);
    if (!definition) {
        return "before its definition";
    }
    return definition->is_visible ? NULL : "outside the block that defines it";
}

static const char *describe(const Value *value) {
    return string_printf(value->module->context, "the value %s%s%s", value->name ? value->name : "",
                         value->name ? " : " : "of type ", value_type_string(value));
}

static void use_symbol(const Atom *symbol, void *state) {
    const char *problem = use_problem(state, symbol);
    if (problem) {
        reject(state, "uses the symbol %s %s", symbol->name, problem);
    }
}

static void use_value(const Verifier *verifier, const Value *value) {
    if (!value) {
        reject(verifier, "lacks a value");
    }
    const char *problem = use_problem(verifier, value);
    if (problem) {
        reject(verifier, "uses %s %s", describe(value), problem);
    }
}

static void define_symbol(Verifier *verifier, const Atom *symbol) {
    if (!symbol || symbol->kind != ATOM_SYMBOL) {
        reject(verifier, "defines a dimension that is no symbol");
    }
    if (!define(verifier, symbol)) {
        reject(verifier, "defines the symbol %s a second time", symbol->name);
    }
}

static void define_value(Verifier *verifier, const Value *value, const Op *owner) {
    if (value->op != owner) {
        reject(verifier, "defines %s, which belongs to another op", describe(value));
    }
    if (!define(verifier, value)) {
        reject(verifier, "defines %s a second time", describe(value));
    }
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const Dim *dim = value->shape.dims[axis];
        if (dim->indices != 0 || (dim_is_constant(dim) && dim->constant < 0)) {
            reject(verifier, "defines %s, in which %s is no extent", describe(value),
                   dim_string(dim));
        }
        dim_visit_symbols(dim, use_symbol, verifier);
    }
}

static void use_operand(const Verifier *verifier, const Value *value) {
    use_value(verifier, value);
    ((Definition *)map_get_pointer(&verifier->definitions, value))->user = verifier->op;
}

static bool has_operand(const Verifier *verifier, const Op *op, const Value *value) {
    const Definition *definition = map_get_pointer(&verifier->definitions, value);
    return definition && definition->user == op;
}

typedef VECTOR(const Atom *) Counters;

typedef struct CounterSearch {
    Context *context;
    Counters *found;
    const Atom *bound; /* is left out */
} CounterSearch;

static const Dim *note_counter(const Atom *atom, void *state) {
    const CounterSearch *search = state;
    bool is_new = atom->kind == ATOM_COUNTER && atom != search->bound;
    EACH(i, *search->found) {
        is_new = is_new && search->found->items[i] != atom;
    }
    if (is_new) {
        PUSH(search->context, search->found, atom);
    }
    return NULL;
}

/* The counters in `node` that no reduction in it runs over. `known` has those of its operands. */
static Counters *free_counters(const Expr *node, const Map *known) {
    CounterSearch search = {known->context, NEW(known->context, Counters), NULL};
    if (node->kind == EXPR_DIM) {
        dim_substitute(node->dim, note_counter, &search);
    }
    EACH(i, *node) {
        const Counters *inner = map_get_pointer(known, node->operands[i]);
        search.bound = node->kind == EXPR_REDUCE && i == 2 ? dim_as_atom(node->dim) : NULL;
        for (int j = 0; inner && j < inner->count; j++) {
            note_counter(inner->items[j], &search);
        }
    }
    return search.found;
}

static void verify_nest(const Verifier *verifier, const Op *op, const Nest *nest) {
    Map known = map_borrow(op->module->context);
    const Exprs nodes = nest_nodes(nest);
    EACH(i, nodes) {
        const Expr *node = nodes.items[i];
        if (node->kind == EXPR_LOAD && !has_operand(verifier, op, node->value)) {
            reject(verifier, "loads %s, which is not among its operands", describe(node->value));
        }
        if (node->indices & USES_COUNTER) {
            map_put_pointer(&known, node, free_counters(node, &known));
        }
    }
    for (int i = -2; i < nest->rank; i++) {
        const Expr *root = i == -2 ? nest->value : i == -1 ? nest->guard : nest->index.at[i];
        const Counters *counters = map_get_pointer(&known, root);
        if (counters && counters->count > 0) {
            reject(verifier, "uses a counter outside its reduction");
        }
    }
    map_give_back(&known);
}

static void verify_op(Verifier *verifier, Op *op);

static void verify_inner_block(Verifier *verifier, const Op *owner, const Block *block) {
    const int outer_count = verifier->scope.count;
    EACH(i, block->arguments) {
        define_value(verifier, block->arguments.items[i], NULL);
    }
    EACH(i, block->ops) {
        verify_op(verifier, block->ops.items[i]);
    }
    focus(verifier, owner, NULL);
    EACH(i, block->results) {
        use_value(verifier, block->results.items[i]);
    }
    while (verifier->scope.count > outer_count) {
        verifier->scope.items[--verifier->scope.count]->is_visible = false;
    }
}

static void verify_op(Verifier *verifier, Op *op) {
    focus(verifier, op, NULL);
    EACH(i, op->operands) {
        use_operand(verifier, op->operands.items[i]);
    }
    EACH(i, op->symbols) {
        define_symbol(verifier, dim_as_atom(op->symbols.items[i]));
    }
    EACH(i, op->nests) {
        verify_nest(verifier, op, &op->nests.items[i]);
    }
    EACH(i, op->blocks) {
        verify_inner_block(verifier, op, op->blocks.items[i]);
    }
    op_check(op);
    op_visit_symbols(op, use_symbol, verifier);
    EACH(i, op->results) {
        define_value(verifier, op->results.items[i], op);
    }
}

static void define_input(Verifier *verifier, const Value *value) {
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const Dim *dim = value->shape.dims[axis];
        if (dim_is_constant(dim)) {
            continue;
        }
        if (dim->count != 1 || dim->terms[0].count != 1 || dim->terms[0].coefficient < 1) {
            reject(verifier, "has the extent %s, which is not step*symbol + constant",
                   dim_string(dim));
        }
        define_symbol(verifier, dim->terms[0].factors[0]);
    }
    define_value(verifier, value, NULL);
}

static void verify_port(Verifier *verifier, const Port *port, bool is_input) {
    focus(verifier, NULL, port);
    if (port->lod_levels < 0 || port->lod_levels > MAX_LOD_LEVELS) {
        reject(verifier, "has %d levels of LoD", port->lod_levels);
    }
    for (int level = -1; level < port->lod_levels; level++) {
        const Value *value = level < 0 ? port->value : port->lod[level];
        if (!value || value->is_array) {
            reject(verifier, "needs a tensor");
        }
        if (level >= 0 && (value->element != ELEMENT_I64 || value->shape.rank != 1)) {
            reject(verifier, "has a LoD of type %s, not an i64 vector", value_type_string(value));
        }
        if (is_input) {
            define_input(verifier, value);
        } else {
            use_value(verifier, value);
        }
    }
}

void module_verify_at(Module *module, const Map *places) {
    Context *context = module->context;
    const char *place = context_set_place(context, NULL);
    context_set_place(context, place);
    Verifier verifier = {.module = module, .places = places, .definitions = map_borrow(context)};
    if (module->body->arguments.count > 0 || module->body->results.count > 0) {
        context_fail(context, "the module's body has arguments or results");
    }
    Map input_names = {.context = verifier.definitions.context};
    EACH(i, module->inputs) {
        const Port *port = &module->inputs.items[i];
        verify_port(&verifier, port, true);
        if (map_get(&input_names, port->name)) {
            reject(&verifier, "has the name of another input");
        }
        map_put(&input_names, port->name, port);
    }
    EACH(i, module->body->ops) {
        verify_op(&verifier, module->body->ops.items[i]);
    }
    EACH(i, module->outputs) {
        verify_port(&verifier, &module->outputs.items[i], false);
    }
    map_give_back(&verifier.definitions);
    context_set_place(context, place);
}

void module_verify(Module *module) {
    module_verify_at(module, NULL);
}
