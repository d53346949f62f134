/* Applies the shape rule of a user's op, one statement at a time. Extents are written as in the
 * IR's text form, whose parser reads them. */
#include "frontend/user_rule.h"

#include "frontend/state.h"
#include "ir/parser.h"

#include <string.h>

typedef struct Rule {
    Import *import;
    Parser parser;
    const char *op_place;
    UserCall use;
    Map groups;     /* from the name of a group of axes to their Shape */
    Map counts;     /* from the name of a count to its place among the results */
    Map inputs;     /* from a slot to how many of its tensors are taken */
    Map outputs;    /* the same */
    Strings fields; /* every name declared so far */
} Rule;

/* Builders fail at the op's place, and then name the statement. */
static void point_at_op(Rule *rule, const Token *statement) {
    context_set_place(rule->import->context,
                      string_printf(rule->import->context, "%s: %s:%d", rule->op_place,
                                    rule->parser.path, statement->line));
}

static bool is_declared(const Rule *rule, const char *name) {
    EACH(i, rule->fields) {
        if (string_equals(rule->fields.items[i], name)) {
            return true;
        }
    }
    return false;
}

static const char *take_new_name(Rule *rule) {
    const Token *name = parser_take(&rule->parser, TOKEN_WORD, "a name");
    if (is_declared(rule, name->text)) {
        parser_fail(&rule->parser, name, "%s is declared twice", name->text);
    }
    if (strchr(name->text, '.') || string_equals(name->text, "kernel")) {
        parser_fail(&rule->parser, name, "%s cannot be the name of a field", name->text);
    }
    PUSH(rule->import->context, &rule->fields, name->text);
    return name->text;
}

static void define_integer(Rule *rule, const char *name, const Dim *dim) {
    map_put(&rule->parser.symbols, name, dim);
    op_set_dim(rule->use.call, name, dim);
}

static Element take_element(Parser *parser) {
    const Element element = element_named(parser->token->text);
    if (parser->token->kind != TOKEN_WORD || element == ELEMENT_COUNT) {
        parser_fail_expecting(parser, "one of bool, i8, u8, i16, i32, i64, f32 and f64");
    }
    parser->token++;
    return element;
}

/* PIR has no slots for an op that pdcc does not know: its tensors are in order under one name. */
static SlotPlace take_slot(Rule *rule, const SourceSlots *slots, Map *taken, const char *in_order) {
    const char *name = parser_take(&rule->parser, TOKEN_WORD, "the name of a slot")->text;
    const bool is_in_order =
        rule->import->program->format == SOURCE_PIR && source_slot(slots, name).count == 0;
    const char *slot = is_in_order ? in_order : name;
    if (!map_get(taken, slot)) {
        map_put(taken, slot, NEW(rule->import->context, int));
    }
    int *count = map_get(taken, slot);
    if (*count >= source_slot(slots, slot).count) {
        Text names = {.context = rule->import->context};
        EACH(i, *slots) {
            text_printf(&names, " %s (%d)", slots->items[i].name, slots->items[i].variables.count);
        }
        import_fail(rule->import, "the op has no such tensor in %s; its slots here are%s", name,
                    text_string(&names));
    }
    parser_expect(&rule->parser, ":");
    return (SlotPlace){slot, (*count)++};
}

static bool at_lone_name(const Parser *parser) {
    return parser->token->kind == TOKEN_WORD &&
           (token_is(parser->token + 1, ",") || token_is(parser->token + 1, "]"));
}

static bool has_next_item(Parser *parser, bool is_first) {
    if (parser_accept(parser, "]")) {
        return false;
    }
    if (!is_first && !parser_accept(parser, ",")) {
        parser_fail_expecting(parser, "',' or ']'");
    }
    return true;
}

/* The number of commas before the list that `token` is in ends. */
static int items_after(const Token *token) {
    int count = 0;
    for (int depth = 0; token->kind != TOKEN_NEWLINE && !token_is(token, "]"); token++) {
        depth += token_is(token, "(") - token_is(token, ")");
        count += depth == 0 && token_is(token, ",");
    }
    return count;
}

/* Reads a shape. If it is the pattern of `actual`, its new names stand for the extents there. */
static Shape take_shape(Rule *rule, const Shape *actual) {
    Parser *parser = &rule->parser;
    Shape shape = {0};
    parser_expect(parser, "[");
    for (bool is_first = true; has_next_item(parser, is_first); is_first = false) {
        const bool is_group = parser_accept(parser, "...");
        const bool is_new =
            actual && at_lone_name(parser) && !is_declared(rule, parser->token->text);
        if (is_new) {
            const int end = is_group ? actual->rank - items_after(parser->token) : shape.rank + 1;
            const char *name = take_new_name(rule);
            if (end < shape.rank || end > actual->rank) {
                import_fail(rule->import, "the input has too few axes: its shape is %s",
                            shape_string(parser->module, *actual));
            }
            const Shape axes = shape_part(*actual, shape.rank, end);
            map_put(&rule->groups, name, COPY_ARRAY(parser->context, Shape, &axes, 1));
            define_integer(rule, name, shape_count(parser->module, axes));
            shape = shape_join(shape, axes);
        } else if (is_group) {
            const Token *name = parser_take(parser, TOKEN_WORD, "the name of a group of axes");
            const Shape *axes = map_get(&rule->groups, name->text);
            if (!axes) {
                parser_fail(parser, name, "no input has axes named %s", name->text);
            }
            shape = shape_join(shape, *axes);
        } else {
            shape = shape_append(shape, parse_dim(parser));
        }
    }
    return shape;
}

/* input SLOT: TYPE[PATTERN] */
static void apply_input(Rule *rule, const Token *statement) {
    Import *import = rule->import;
    if (rule->use.results.count > 0) {
        parser_fail(&rule->parser, statement, "inputs must come before counts and outputs");
    }
    const SlotPlace place = take_slot(rule, &import->op->inputs, &rule->inputs, "X");
    Value *value = input_content(import, place.slot, place.index).value;
    const Element element = take_element(&rule->parser);
    const Shape shape = take_shape(rule, &value->shape);
    point_at_op(rule, statement);
    if (value->element != element || value->shape.rank != shape.rank) {
        import_fail(import, "the input is %s, but the rule takes %s of rank %d",
                    value_type_string(value), element_name(element), shape.rank);
    }
    op_add_argument(
        rule->use.call,
        ir_assume(value, shape, string_printf(import->context, "the input %s", statement[1].text)));
    if (!rule->use.first_input.slot) {
        rule->use.first_input = place;
    }
}

/* The strings that follow, separated by "|". The field gets the position of the one saved. */
static void apply_choice(Rule *rule, const char *name) {
    Strings choices = {0};
    do {
        const Token *choice = parser_take(&rule->parser, TOKEN_STRING, "a string");
        PUSH(rule->import->context, &choices, choice->text);
    } while (parser_accept(&rule->parser, "|"));
    PUSH(rule->import->context, &choices, NULL);
    const int chosen = attribute_choice(rule->import, name, choices.items);
    define_integer(rule, name, dim_constant(rule->import->module, chosen));
}

/* Each item of the attribute becomes a field of one of `names`. */
static void define_numbers(Rule *rule, const char *attribute, Strings names, Element element) {
    Import *import = rule->import;
    const bool has_default = parser_accept(&rule->parser, "=");
    const Scalar otherwise = has_default ? parse_scalar(&rule->parser, element) : (Scalar){0};
    const Integers integers = attribute_integers(import, attribute);
    const Reals reals = attribute_reals(import, attribute);
    if (reals.count != names.count && !(reals.count == 0 && has_default)) {
        import_fail(import, "the attribute %s has %d values, but the rule takes %d", attribute,
                    reals.count, names.count);
    }
    EACH(i, names) {
        if (element == ELEMENT_F64) {
            op_set_real(rule->use.call, names.items[i],
                        reals.count > 0 ? reals.items[i] : otherwise.real);
        } else {
            const int64_t integer = integers.count > 0 ? integers.items[i] : otherwise.integer;
            define_integer(rule, names.items[i], dim_constant(import->module, integer));
        }
    }
}

/* attribute NAME: "A" | "B"
 * attribute NAME: i64 or f64, then [FIELD, ...] for a list, then = DEFAULT if it may be absent */
static void apply_attribute(Rule *rule) {
    Parser *parser = &rule->parser;
    const char *name = take_new_name(rule);
    parser_expect(parser, ":");
    if (parser->token->kind == TOKEN_STRING) {
        apply_choice(rule, name);
        return;
    }
    if (!token_is(parser->token, "i64") && !token_is(parser->token, "f64")) {
        parser_fail_expecting(parser, "i64, f64 or a string");
    }
    const Element element = take_element(parser);
    Strings names = {0};
    if (parser_accept(parser, "[")) {
        while (has_next_item(parser, names.count == 0)) {
            const char *field = take_new_name(rule);
            PUSH(parser->context, &names, field);
        }
    } else {
        PUSH(parser->context, &names, name);
    }
    define_numbers(rule, name, names, element);
}

/* let NAME = EXTENT */
static void apply_let(Rule *rule) {
    const char *name = take_new_name(rule);
    parser_expect(&rule->parser, "=");
    define_integer(rule, name, parse_dim(&rule->parser));
}

/* count NAME <= EXTENT */
static void apply_count(Rule *rule) {
    Context *context = rule->import->context;
    const char *name = take_new_name(rule);
    parser_expect(&rule->parser, "<=");
    const Dim *most = parse_dim(&rule->parser);
    op_set_dim(rule->use.call, name, most);
    map_put(&rule->counts, name, COPY_ARRAY(context, int, &rule->use.results.count, 1));
    Value *count = op_add_result(rule->use.call, ELEMENT_I64, (Shape){0});
    PUSH(context, &rule->use.results, (UserResult){.value = count, .most = most, .counted_by = -1});
}

/* output SLOT: TYPE[EXTENTS], of which the first may be a count. */
static void apply_output(Rule *rule) {
    Parser *parser = &rule->parser;
    UserResult result = {.place =
                             take_slot(rule, &rule->import->op->outputs, &rule->outputs, "Out"),
                         .counted_by = -1};
    const Element element = take_element(parser);
    const Token *first = parser->token + token_is(parser->token, "[");
    const int *count = map_get(&rule->counts, first->text);
    if (count && (token_is(first + 1, ",") || token_is(first + 1, "]"))) {
        result.counted_by = *count;
        map_put(&parser->locals, first->text, expr_dim(rule->use.results.items[*count].most));
    }
    const Shape shape = take_shape(rule, NULL);
    parser->locals = (Map){.context = parser->context};
    result.value = op_add_result(rule->use.call, element, shape);
    PUSH(parser->context, &rule->use.results, result);
}

UserCall user_rule_apply(Import *import, const char *kernel, const char *path, const char *text) {
    const Map empty = {.context = import->context};
    Rule rule = {
        .import = import,
        .parser = {.context = import->context,
                   .path = path,
                   .module = import->module,
                   .symbols = empty,
                   .locals = empty},
        .op_place = context_set_place(import->context, path),
        .use.call = ir_call(import->module, kernel),
        .groups = empty,
        .counts = empty,
        .inputs = empty,
        .outputs = empty,
    };
    Parser *parser = &rule.parser;
    for (parser_start(parser, text); parser->token->kind != TOKEN_END; parser_end_line(parser)) {
        const Token *statement = parser->token;
        point_at_op(&rule, statement);
        if (parser_accept(parser, "input")) {
            apply_input(&rule, statement);
        } else if (parser_accept(parser, "attribute")) {
            apply_attribute(&rule);
        } else if (parser_accept(parser, "let")) {
            apply_let(&rule);
        } else if (parser_accept(parser, "count")) {
            apply_count(&rule);
        } else if (parser_accept(parser, "output")) {
            apply_output(&rule);
        } else {
            parser_fail_expecting(parser, "input, attribute, let, count or output");
        }
    }
    if (rule.outputs.count == 0) {
        parser_fail(parser, parser->token,
                    "expected a shape rule with a line such as: #pragma pdcc output Out: f32[n]");
    }
    context_set_place(import->context, rule.op_place);
    return rule.use;
}
