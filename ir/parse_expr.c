/* Parses dimensions, scalar expressions and nests. A dimension is an expression that turns out to
 * be one. Whatever the builders of expr.h take for granted is checked here. */
#include "ir/ops.h"
#include "ir/parser.h"

#include <string.h>

#include "ir/syntax.h"
#include "support/text.h"

static const Expr *parse_expr(Parser *parser, int least_precedence);

Value *parse_use(Parser *parser) {
    const Token *token = parser_take(parser, TOKEN_VALUE, "a value");
    Value *value = map_get(&parser->values, token->text);
    if (!value) {
        parser_fail(parser, token, "%s is not defined", token->text);
    }
    return value;
}

static const Expr *parse_typed(Parser *parser, Element element, const char *what) {
    const Token *first = parser->token;
    const Expr *expr = parse_expr(parser, PRECEDENCE_ANY);
    if (expr->element != element) {
        parser_fail(parser, first, "%s must be %s, not %s", what, element_name(element),
                    element_name(expr->element));
    }
    return expr;
}

const Dim *parse_dim(Parser *parser) {
    const Token *first = parser->token;
    const Expr *expr = parse_typed(parser, ELEMENT_I64, "a dimension");
    const bool is_integer = expr->kind == EXPR_CONSTANT && expr->constant.integer != INT64_MIN;
    const Dim *dim =
        is_integer ? dim_constant(parser->module, expr->constant.integer) : expr_as_dim(expr);
    if (!dim || dim->indices != 0) {
        parser_fail(parser, first, "a dimension is made of integers and symbols only");
    }
    return dim;
}

/* Whether another item follows the `count` so far, in a list that ends with "]" or ";". */
static bool has_next_axis(Parser *parser, int count) {
    if (token_is(parser->token, "]") || token_is(parser->token, ";")) {
        return false;
    }
    if (count > 0 && !parser_accept(parser, ",")) {
        parser_fail_expecting(parser, "',' or ']'");
    }
    if (count == MAX_RANK) {
        parser_fail(parser, parser->token, "the rank is limited to %d", MAX_RANK);
    }
    return true;
}

Shape parse_shape(Parser *parser) {
    Shape shape = {0};
    parser_expect(parser, "[");
    while (has_next_axis(parser, shape.rank)) {
        const Token *first = parser->token;
        const Dim *dim = parse_dim(parser);
        if (dim->most < 0) {
            parser_fail(parser, first, "an extent cannot be negative");
        }
        shape.dims[shape.rank++] = dim;
    }
    parser_expect(parser, "]");
    return shape;
}

/* Parses from "[" up to the end of the positions, and returns how many there are. */
static int parse_index(Parser *parser, Index *index) {
    int rank = 0;
    parser_expect(parser, "[");
    while (has_next_axis(parser, rank)) {
        index->at[rank++] = parse_typed(parser, ELEMENT_I64, "an index");
    }
    return rank;
}

static const Expr *parse_load(Parser *parser) {
    const Token *name = parser->token;
    Value *value = parse_use(parser);
    Index index = {0};
    const int rank = parse_index(parser, &index);
    if (value->is_array || rank != value->shape.rank) {
        parser_fail(parser, name, "%s is %s, and takes no index of rank %d", name->text,
                    value_type_string(value), rank);
    }
    const Expr *predicate = NULL;
    if (parser_accept(parser, ";")) {
        parser_expect(parser, "if");
        predicate = parse_typed(parser, ELEMENT_BOOL, "a predicate");
    }
    parser_expect(parser, "]");
    return predicate ? expr_load_if(predicate, value, index) : expr_load(value, index);
}

/* An epilogue works on floats, even in a kernel that then quantises them. */
static Element self_element(const Op *owner) {
    return owner->definition == &op_call ? ELEMENT_F32 : op_result(owner)->element;
}

static const Expr *parse_self(Parser *parser) {
    Index index = {0};
    const int rank = parse_index(parser, &index);
    parser_expect(parser, "]");
    return expr_self(parser->module, self_element(parser->nest_owner), rank, index);
}

static const Expr *apply(Parser *parser, const Token *token, Function function,
                         const Expr *const *operands) {
    parser_point_at(parser, token);
    return expr_apply(function, operands);
}

Function reduction_named(const char *name) {
    const char *prefix = "reduce_";
    const Function function =
        string_starts_with(name, prefix) ? function_find(name + strlen(prefix)) : FUNCTION_COUNT;
    return function != FUNCTION_COUNT && function_reduces(function) ? function : FUNCTION_COUNT;
}

static const Expr *parse_reduce(Parser *parser, Function function) {
    const Token *name = parser_take(parser, TOKEN_WORD, "a counter");
    const Expr *counter = map_get(&parser->locals, name->text);
    if (!counter) {
        parser_fail(parser, name, "%s is not a counter", name->text);
    }
    const Expr *operands[3] = {0};
    int count = 0;
    while (count < 3 && parser_accept(parser, ",")) {
        operands[count++] = parse_expr(parser, PRECEDENCE_ANY);
    }
    parser_point_at(parser, name);
    if (count == 3) {
        return expr_reduce_between(function, counter, operands[0], operands[1], operands[2]);
    }
    if (count != 1 || (counter->dim && !dim_as_atom(counter->dim)->extent)) {
        parser_fail(parser, name,
                    "expected two bounds and a body, or a body alone if the counter has an extent");
    }
    return expr_reduce(function, counter, operands[0]);
}

/* A type's name applied to a number is a constant, and to anything else a cast. */
static const Expr *parse_conversion(Parser *parser, Element element) {
    if (parser_at_number(parser) &&
        token_is(parser->token + 1 + token_is(parser->token, "-"), ")")) {
        return expr_constant(parser->module, element, parse_scalar(parser, element));
    }
    return expr_cast(parse_expr(parser, PRECEDENCE_ANY), element);
}

static const Expr *parse_arguments(Parser *parser, const Token *name) {
    if (element_named(name->text) != ELEMENT_COUNT) {
        return parse_conversion(parser, element_named(name->text));
    }
    if (reduction_named(name->text) != FUNCTION_COUNT) {
        return parse_reduce(parser, reduction_named(name->text));
    }
    Function function = function_find(name->text);
    if (function == FUNCTION_COUNT || function == FUNCTION_CAST) {
        parser_fail(parser, name, "there is no function '%s'", name->text);
    }
    const Expr *operands[3] = {parse_expr(parser, PRECEDENCE_ANY)};
    if (function == FUNCTION_FLOOR && token_is(parser->token, ",")) {
        function = FUNCTION_FLOOR_DIVIDE; /* as dimensions spell it */
    }
    for (int i = 1; i < function_table[function].arity; i++) {
        parser_expect(parser, ",");
        operands[i] = parse_expr(parser, PRECEDENCE_ANY);
    }
    return apply(parser, name, function, operands);
}

static const Expr *look_up(Parser *parser, const Token *name) {
    const Expr *local = map_get(&parser->locals, name->text);
    const Dim *symbol = map_get(&parser->symbols, name->text);
    if (local || symbol) {
        return local ? local : expr_dim(symbol);
    }
    parser_fail(parser, name, "%s is not declared", name->text);
}

static const Expr *parse_primary(Parser *parser) {
    const Token *token = parser->token;
    if (parser_at_number(parser)) {
        const Element element = parser_at_real(parser) ? ELEMENT_F32 : ELEMENT_I64;
        return expr_constant(parser->module, element, parse_scalar(parser, element));
    }
    if (parser_accept(parser, "-")) {
        const Expr *operand = parse_expr(parser, PRECEDENCE_PRIMARY);
        return apply(parser, token, FUNCTION_NEGATE, &operand);
    }
    if (parser_accept(parser, "(")) {
        const Expr *inner = parse_expr(parser, PRECEDENCE_ANY);
        parser_expect(parser, ")");
        return inner;
    }
    if (parser->nest_owner && token->kind == TOKEN_VALUE) {
        return parse_load(parser);
    }
    if (token->kind != TOKEN_WORD && token->kind != TOKEN_BINDING) {
        parser_fail_expecting(parser, parser->nest_owner ? "an expression" : "a dimension");
    }
    parser->token++;
    if (parser->nest_owner && token_is(token, "self") && token_is(parser->token, "[")) {
        return parse_self(parser);
    }
    /* After a space, a parenthesis starts the arguments of a block. */
    if (token->kind == TOKEN_WORD && token_is(parser->token, "(") &&
        parser->token->column == token->column + (int)strlen(token->text)) {
        parser->token++;
        const Expr *call = parse_arguments(parser, token);
        parser_expect(parser, ")");
        return call;
    }
    return look_up(parser, token);
}

static const Operator *next_operator(const Parser *parser) {
    for (size_t i = 0; i < COUNT_OF(text_operators); i++) {
        if (token_is(parser->token, text_operators[i].spelling)) {
            return &text_operators[i];
        }
    }
    return NULL;
}

static const Expr *parse_expr(Parser *parser, int least_precedence) {
    parser_descend(parser);
    const Expr *left = parse_primary(parser);
    for (const Operator *infix = next_operator(parser);
         infix && infix->precedence >= least_precedence; infix = next_operator(parser)) {
        const Token *token = parser->token++;
        const Expr *right = parse_expr(parser, infix->precedence + 1);
        left = apply(parser, token, infix->function, (const Expr *[]){left, right});
    }
    parser_ascend(parser);
    return left;
}

static void define_local(Parser *parser, const Token *name, const Expr *expr) {
    if (map_get(&parser->locals, name->text) || map_get(&parser->symbols, name->text)) {
        parser_fail(parser, name, "%s is already defined", name->text);
    }
    map_put(&parser->locals, name->text, expr);
}

static void parse_locals(Parser *parser) {
    for (;;) {
        if (parser_accept(parser, "counter")) {
            const Token *name = parser_take(parser, TOKEN_WORD, "the counter's name");
            define_local(parser, name,
                         parser_accept(parser, "<") ? expr_counter(parse_dim(parser))
                                                    : expr_open_counter(parser->module));
        } else if (parser->token->kind == TOKEN_BINDING) {
            const Token *name = parser->token++;
            parser_expect(parser, "=");
            define_local(parser, name, parse_expr(parser, PRECEDENCE_ANY));
        } else {
            return;
        }
        parser_end_line(parser);
    }
}

Nest parse_nest(Parser *parser, const Op *owner) {
    if (owner->results.count == 0) {
        parser_fail(parser, parser->token - 1, "an op with a nest needs its result's type");
    }
    Nest nest = {.extents = parse_shape(parser)};
    const Index axes = index_of(nest.extents);
    for (int axis = 0; axis < nest.extents.rank; axis++) {
        map_put(&parser->locals, string_printf(parser->context, "i%d", axis), axes.at[axis]);
    }
    parser->nest_owner = owner;
    const bool has_locals = parser_accept(parser, "{");
    if (has_locals) {
        parser_end_line(parser);
        parse_locals(parser);
    }
    parser_expect(parser, "self");
    nest.rank = parse_index(parser, &nest.index);
    parser_expect(parser, "]");
    parser_expect(parser, "=");
    nest.value = parse_typed(parser, self_element(owner), "the stored value");
    nest.guard = parser_accept(parser, "if") ? parse_typed(parser, ELEMENT_BOOL, "a guard") : NULL;
    parser_end_line(parser);
    if (has_locals) {
        parser_expect(parser, "}");
        parser_end_line(parser);
    }
    parser->nest_owner = NULL;
    parser->locals = (Map){.context = parser->context};
    return nest;
}
