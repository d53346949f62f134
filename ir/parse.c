/* Parses the statements of the text form that docs/ir.md describes. */
#include "ir/text.h"

#include <string.h>

#include "ir/ops.h"
#include "ir/parser.h"
#include "ir/syntax.h"
#include "ir/verify.h"
#include "support/text.h"

/* The most elements that a single written one may fill. */
enum { MAX_FILLED_ELEMENTS = 1 << 24 };

static void define_value(Parser *parser, const Token *token, Value *value) {
    if (map_get(&parser->values, token->text)) {
        parser_fail(parser, token, "%s is already defined", token->text);
    }
    map_put(&parser->values, token->text, value);
    const char *name = token->text + 1;
    value->name = is_digit(name[0]) ? NULL : string_copy(parser->context, name, strcspn(name, "#"));
}

/* A value of the type that comes next. */
static Value *parse_type(Parser *parser) {
    if (parser_accept(parser, "array")) {
        return value_create_array(parser->module);
    }
    const Element element = element_named(parser->token->text);
    if (parser->token->kind != TOKEN_WORD || element == ELEMENT_COUNT) {
        parser_fail_expecting(parser, "a type");
    }
    parser->token++;
    return value_create(parser->module, element, parse_shape(parser));
}

static Value *parse_declaration(Parser *parser) {
    const Token *name = parser_take(parser, TOKEN_VALUE, "a value's name");
    parser_expect(parser, ":");
    Value *value = parse_type(parser);
    define_value(parser, name, value);
    return value;
}

static Values parse_values(Parser *parser, Value *(*parse_one)(Parser *)) {
    Values values = {0};
    do {
        Value *value = parse_one(parser);
        PUSH(parser->context, &values, value);
    } while (parser_accept(parser, ","));
    return values;
}

static void parse_symbol(Parser *parser) {
    const Token *name = parser_take(parser, TOKEN_WORD, "the symbol's name");
    int64_t least = 0;
    int64_t most = MAX_EXTENT;
    if (parser_accept(parser, "in")) {
        parser_expect(parser, "[");
        least = parse_scalar(parser, ELEMENT_I64).integer;
        parser_expect(parser, ",");
        most = parse_scalar(parser, ELEMENT_I64).integer;
        parser_expect(parser, "]");
    }
    if (least > most || least == INT64_MIN) {
        parser_fail(parser, name, "the range of %s is empty or too wide", name->text);
    }
    if (map_get(&parser->symbols, name->text)) {
        parser_fail(parser, name, "%s is already declared", name->text);
    }
    const char *rest = name->text + 1;
    if (strchr("ik", name->text[0]) && *rest && strspn(rest, "0123456789") == strlen(rest)) {
        parser_fail(parser, name, "%s names an axis or a counter, not a symbol", name->text);
    }
    map_put(&parser->symbols, name->text, dim_symbol(parser->module, name->text, least, most));
    parser_end_line(parser);
}

static void parse_port(Parser *parser, Ports *ports, Value *(*parse_one)(Parser *)) {
    const Token *name = parser_take(parser, TOKEN_STRING, "the port's name in quotes");
    Port port = {.name = name->text, .value = parse_one(parser)};
    map_put_pointer(&parser->places, port.name, parser_point_at(parser, name));
    const Values lod = parser_accept(parser, "lod") ? parse_values(parser, parse_one) : (Values){0};
    if (lod.count > MAX_LOD_LEVELS) {
        parser_fail(parser, name, "LoD is limited to %d levels", MAX_LOD_LEVELS);
    }
    EACH(i, lod) {
        port.lod[port.lod_levels++] = lod.items[i];
    }
    PUSH(parser->context, ports, port);
    parser_end_line(parser);
}

static void parse_user_kernel(Parser *parser) {
    const Token *name = parser_take(parser, TOKEN_STRING, "the kernel's name in quotes");
    UserKernel kernel = {.name = name->text};
    kernel.header = parser_take(parser, TOKEN_STRING, "the kernel's header in quotes")->text;
    kernel.source = parser_take(parser, TOKEN_STRING, "the kernel's source in quotes")->text;
    PUSH(parser->context, &parser->module->user_kernels, kernel);
    parser_end_line(parser);
}

static void parse_attribute(Parser *parser, Op *op) {
    const Token *name = parser->token;
    parser->token += 2;
    if (op_find_attribute(op, name->text)) {
        parser_fail(parser, name, "the attribute '%s' is given twice", name->text);
    }
    Attribute attribute = {.name = name->text, .kind = ATTRIBUTE_STRING};
    if (parser->token->kind == TOKEN_STRING) {
        attribute.string = (parser->token++)->text;
        PUSH(parser->context, &op->attributes, attribute);
        return;
    }
    const bool is_marked_real = token_is(parser->token + 1, "[") && parser_accept(parser, "f64");
    attribute.is_list = parser_accept(parser, "[");
    attribute.kind = is_marked_real || parser_at_real(parser) ? ATTRIBUTE_REALS : ATTRIBUTE_DIMS;
    for (bool is_due = !attribute.is_list || !token_is(parser->token, "]"); is_due;
         is_due = attribute.is_list && parser_accept(parser, ",")) {
        if (attribute.kind == ATTRIBUTE_REALS) {
            PUSH(parser->context, &attribute.reals, parse_scalar(parser, ELEMENT_F64).real);
        } else {
            PUSH(parser->context, &attribute.dims, parse_dim(parser));
        }
    }
    if (attribute.is_list) {
        parser_expect(parser, "]");
    }
    PUSH(parser->context, &op->attributes, attribute);
}

/* A constant's elements come before its type. This passes over them, and returns their first
 * token, or NULL if they are left out. */
static const Token *skip_elements(Parser *parser) {
    if (parser_accept(parser, "...")) {
        return NULL;
    }
    parser_expect(parser, "[");
    const Token *first = parser->token;
    while (parser->token->kind != TOKEN_NEWLINE && !token_is(parser->token, "]")) {
        parser->token++;
    }
    parser_expect(parser, "]");
    return first;
}

static const void *parse_elements(Parser *parser, const Token *first, const Value *constant) {
    const Token *resume = parser->token;
    VECTOR(Scalar) scalars = {0};
    for (parser->token = first; !token_is(parser->token, "]");) {
        if (scalars.count > 0) {
            parser_expect(parser, ",");
        }
        PUSH(parser->context, &scalars, parse_scalar(parser, constant->element));
    }
    parser->token = resume;
    const int64_t count = dim_fixed(value_count(constant), "a constant's size");
    const bool fills = scalars.count == 1 && count <= MAX_FILLED_ELEMENTS;
    if (count != scalars.count && !fills) {
        parser_fail(parser, first, "%d elements do not make %s", scalars.count,
                    value_type_string(constant));
    }
    void *data = context_allocate(parser->context, (size_t)count, element_size(constant->element));
    for (int64_t i = 0; i < count; i++) {
        element_write(constant->element, data, i, scalars.items[fills ? 0 : i]);
    }
    return data;
}

static Op *create_named_op(Parser *parser, const Token *name) {
    const OpDefinition *definition = op_definition_find(name->text);
    if (definition && definition != &op_elementwise && definition != &op_reduce) {
        return op_create(parser->module, definition);
    }
    const bool reduces = reduction_named(name->text) != FUNCTION_COUNT;
    Op *op = op_create(parser->module, reduces ? &op_reduce : &op_elementwise);
    op->function = reduces ? reduction_named(name->text) : function_find(name->text);
    if (op->function == FUNCTION_COUNT) {
        parser_fail(parser, name, "there is no op '%s'", name->text);
    }
    return op;
}

/* Everything from the op's name up to its blocks. */
static Op *parse_op_head(Parser *parser) {
    Op *op = create_named_op(parser, parser_take(parser, TOKEN_WORD, "an op"));
    if (parser->token->kind == TOKEN_VALUE) {
        const Values arguments = parse_values(parser, parse_use);
        EACH(i, arguments) {
            op_add_argument(op, arguments.items[i]);
        }
    }
    const bool is_constant = op->definition == &op_constant;
    const Token *elements = is_constant ? skip_elements(parser) : NULL;
    while ((parser->token->kind == TOKEN_WORD || parser->token->kind == TOKEN_STRING) &&
           token_is(parser->token + 1, "=")) {
        parse_attribute(parser, op);
    }
    for (bool is_due = parser_accept(parser, "defines"); is_due;
         is_due = parser_accept(parser, ",")) {
        PUSH(parser->context, &op->symbols, parse_dim(parser));
    }
    if (parser_accept(parser, ":")) {
        op->results = parse_values(parser, parse_type);
    } else if (is_constant) {
        parser_fail_expecting(parser, "the constant's type");
    }
    EACH(i, op->results) {
        op->results.items[i]->op = op;
    }
    if (elements) {
        op->data = parse_elements(parser, elements, op_result(op));
    }
    if (parser_accept(parser, "from")) {
        op->origin = parser_take(parser, TOKEN_STRING, "the origin in quotes")->text;
    }
    return op;
}

static void parse_op(Parser *parser, Block *block);

static Block *parse_block(Parser *parser) {
    parser_descend(parser);
    Block *block = block_create(parser->module);
    if (parser_accept(parser, "(")) {
        block->arguments = parse_values(parser, parse_declaration);
        parser_expect(parser, ")");
    }
    parser_expect(parser, "{");
    parser_end_line(parser);
    while (!token_is(parser->token, "}") && !token_is(parser->token, "yield")) {
        parse_op(parser, block);
    }
    if (parser_accept(parser, "yield")) {
        block->results = parse_values(parser, parse_use);
        parser_end_line(parser);
    }
    parser_expect(parser, "}");
    parser_ascend(parser);
    return block;
}

static void parse_op(Parser *parser, Block *block) {
    const Token *first = parser->token;
    VECTOR(const Token *) names = {0};
    if (first->kind == TOKEN_VALUE) {
        do {
            PUSH(parser->context, &names, parser_take(parser, TOKEN_VALUE, "a value's name"));
        } while (parser_accept(parser, ","));
        parser_expect(parser, "=");
    }
    Op *op = parse_op_head(parser);
    while (token_is(parser->token, "(") || token_is(parser->token, "{")) {
        PUSH(parser->context, &op->blocks, parse_block(parser));
    }
    parser_end_line(parser);
    while (parser_accept(parser, "for")) {
        op_add_nest(op, parse_nest(parser, op));
    }
    map_put_pointer(&parser->places, op, parser_point_at(parser, first));
    op_check(op);
    if (names.count != op->results.count) {
        parser_fail(parser, first, "the op has %d results, but %d are named", op->results.count,
                    names.count);
    }
    EACH(i, names) {
        define_value(parser, names.items[i], op->results.items[i]);
    }
    PUSH(parser->context, &block->ops, op);
}

static void parse_version(Parser *parser) {
    if (!parser_accept(parser, "pdcc") || !parser_accept(parser, "-") ||
        !parser_accept(parser, "ir")) {
        parser_fail_expecting(parser, "'" TEXT_MAGIC "' and a version");
    }
    const Token *version = parser->token;
    if (parse_scalar(parser, ELEMENT_I64).integer != TEXT_VERSION) {
        parser_fail(parser, version, "this pdcc reads only version %d of the text form",
                    TEXT_VERSION);
    }
    parser_end_line(parser);
}

bool module_is_text(const char *text) {
    text += strspn(text, " \t\r\n");
    while (string_starts_with(text, "//")) {
        text += strcspn(text, "\n");
        text += strspn(text, " \t\r\n");
    }
    return string_starts_with(text, TEXT_MAGIC);
}

Module *module_parse(Context *context, const char *path, const char *text) {
    const char *place = context_set_place(context, path);
    Module *module = module_create(context);
    Parser parser = {.context = context,
                     .path = path,
                     .module = module,
                     .values = {.context = context},
                     .symbols = {.context = context},
                     .places = {.context = context},
                     .locals = {.context = context}};
    parser_start(&parser, text);
    parse_version(&parser);
    while (parser.token->kind != TOKEN_END) {
        parser_point_at(&parser, parser.token);
        if (parser_accept(&parser, "symbol")) {
            parse_symbol(&parser);
        } else if (parser_accept(&parser, "input")) {
            parse_port(&parser, &module->inputs, parse_declaration);
        } else if (parser_accept(&parser, "output")) {
            parse_port(&parser, &module->outputs, parse_use);
        } else if (parser_accept(&parser, "kernel")) {
            parse_user_kernel(&parser);
        } else {
            parse_op(&parser, module->body);
        }
    }
    module_verify_at(module, &parser.places);
    context_set_place(context, place);
    return module;
}
