/* Spells names, numbers, scalar functions and dimensions in C. */
#include "codegen/c/syntax.h"

#include "support/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_HINT = 40, LONGEST_COMMENT = 200 };

static bool ends_in_number(const char *name) {
    const char *tail = strrchr(name, '_');
    return tail && tail[1] != '\0' && tail[1 + strspn(tail + 1, "0123456789")] == '\0';
}

const char *c_identifier(Map *taken, const char *hint) {
    Context *context = taken->context;
    char stem[LONGEST_HINT + 1] = {0};
    size_t length = 0;
    for (; *hint && length < LONGEST_HINT; hint++) {
        const unsigned char character = (unsigned char)*hint;
        if (character < 128 && isalnum(character)) {
            stem[length++] = (char)tolower(character);
        } else if (length > 0 && stem[length - 1] != '_') {
            stem[length++] = '_';
        }
    }
    if (length > 0 && stem[length - 1] == '_') {
        stem[length - 1] = '\0';
    }
    const bool starts_well = isalpha((unsigned char)stem[0]) && !string_starts_with(stem, "pdrt");
    const char *base = string_printf(context, "%s%s", starts_well ? "" : "v", stem);
    /* Each entry counts the names that were derived from it. */
    int *derived = map_get(taken, base);
    const char *name = derived || !ends_in_number(base) ? NULL : base;
    if (!derived) {
        derived = NEW(context, int);
        map_put(taken, base, derived);
    }
    while (!name) {
        name = string_printf(context, "%s_%d", base, (*derived)++);
        if (map_get(taken, name)) {
            name = NULL;
        } else {
            map_put(taken, name, NEW(context, int));
        }
    }
    return name;
}

const char *c_comment_text(Context *context, const char *text) {
    char *safe = string_copy(context, text, strnlen(text, LONGEST_COMMENT));
    for (char *at = safe; *at; at++) {
        const bool is_by_star = *at == '/' && (at[1] == '*' || (at > safe && at[-1] == '*'));
        if (is_by_star || *at < ' ' || *at > '~' || strchr("\\?\"'", *at)) {
            *at = '_';
        }
    }
    return safe;
}

const char *c_string(Context *context, const char *text) {
    Text quoted = {.context = context};
    text_append_quoted(&quoted, text);
    return text_string(&quoted);
}

const char *code_operand(Context *context, Code code) {
    return code.is_compound ? string_printf(context, "(%s)", code.text) : code.text;
}

Code c_constant(Context *context, Element element, Scalar constant) {
    if (!element_is_float(element)) {
        return constant.integer == INT64_MIN
                   ? (Code){"INT64_MIN", false}
                   : (Code){string_printf(context, "%" PRId64, constant.integer),
                            constant.integer < 0};
    }
    const bool is_float = element == ELEMENT_F32;
    if (!isfinite(constant.real)) {
        const char *name = isnan(constant.real) ? "NAN" : "INFINITY";
        return (Code){string_printf(context, "%s%s%s", constant.real < 0 ? "-" : "",
                                    is_float ? "" : "(double)", name),
                      constant.real < 0};
    }
    return (Code){string_printf(context, "%s%s", string_from_real(context, constant.real, is_float),
                                is_float ? "f" : ""),
                  signbit(constant.real) != 0};
}

static Code fill_in(Context *context, const char *form, const Code *operands) {
    if (string_equals(form, "$0")) {
        return operands[0];
    }
    Text text = {.context = context};
    for (const char *at = form; *at; at++) {
        if (*at != '$') {
            text_append_bytes(&text, at, 1);
            continue;
        }
        const Code operand = operands[at[1] - '0'];
        const bool is_argument =
            at - form > 1 && (at[-1] == '(' || at[-2] == ',') && (at[2] == ')' || at[2] == ',');
        text_append(&text, is_argument ? operand.text : code_operand(context, operand));
        at++;
    }
    return (Code){text_string(&text), !isalpha((unsigned char)form[0]) && form[0] != '('};
}

static Code c_cast(Context *context, Element from, Element to, Code operand) {
    if (to == ELEMENT_BOOL) {
        return fill_in(context, "$0 != 0", &operand);
    }
    const bool truncates = element_is_float(from) && !element_is_float(to);
    const char *form = !truncates ? "(%s)$0"
                       : from == ELEMENT_F32 && element_size(to) == 1
                           ? "(%s)pdrt_truncate_small($0)"
                           : "(%s)pdrt_truncate($0)";
    return fill_in(context, string_printf(context, form, element_c_type(to)), &operand);
}

Code c_apply(Context *context, Function function, Element from, Element to, const Code *operands) {
    if (function == FUNCTION_CAST) {
        return c_cast(context, from, to, operands[0]);
    }
    if (function == FUNCTION_NOT && from == ELEMENT_BOOL) {
        return fill_in(context, "!$0", operands);
    }
    const FunctionDefinition *definition = &function_table[function];
    const char *form = from == ELEMENT_F32   ? definition->c_float
                       : from == ELEMENT_F64 ? definition->c_double
                                             : definition->c_integer;
    const Code code = fill_in(context, form, operands);
    /* Infix forms stay within their operands' range. The others compute in 64 bits. */
    return from < ELEMENT_I64 && form[0] != '$' ? c_cast(context, ELEMENT_I64, to, code) : code;
}

Code c_atom(const Atom *atom, AtomNamer *name, void *state) {
    const bool is_plain = atom->left->least >= 0 && atom->right->least > 0;
    const Code operands[] = {c_dim(atom->left, name, state), c_dim(atom->right, name, state)};
    return fill_in(atom->dim->module->context,
                   atom->kind == ATOM_MIN   ? "pdrt_min($0, $1)"
                   : atom->kind == ATOM_MAX ? "pdrt_max($0, $1)"
                   : is_plain               ? "$0 / $1"
                                            : "pdrt_floor_divide($0, $1)",
                   operands);
}

static Code factor_code(const Atom *atom, AtomNamer *name, void *state) {
    const char *variable = name(atom, state);
    return variable ? (Code){variable, false} : c_atom(atom, name, state);
}

static void append_term(Text *text, const Term *term, AtomNamer *name, void *state) {
    const bool is_first = text->length == 0;
    text_append(text, term->coefficient < 0 ? (is_first ? "-" : " - ") : (is_first ? "" : " + "));
    EACH(k, *term) {
        text_printf(text, "%s%s", k > 0 ? " * " : "",
                    code_operand(text->context, factor_code(term->factors[k], name, state)));
    }
    if (imaxabs(term->coefficient) != 1) {
        text_printf(text, " * %jd", imaxabs(term->coefficient));
    }
}

Code c_dim(const Dim *dim, AtomNamer *name, void *state) {
    Context *context = dim->module->context;
    if (dim_is_constant(dim)) {
        return c_constant(context, ELEMENT_I64, (Scalar){.integer = dim->constant});
    }
    if (dim_as_atom(dim)) {
        return factor_code(dim_as_atom(dim), name, state);
    }
    /* Added terms come first, and among them the longest strides. */
    Text text = {.context = context};
    bool *is_printed = NEW_ARRAY(context, bool, dim->count);
    for (int printed = 0; printed < dim->count; printed++) {
        int next = 0;
        EACH(t, *dim) {
            const bool is_longer = dim->terms[t].coefficient > dim->terms[next].coefficient;
            next = !is_printed[t] && (is_printed[next] || is_longer) ? t : next;
        }
        is_printed[next] = true;
        append_term(&text, &dim->terms[next], name, state);
    }
    if (dim->constant != 0) {
        text_printf(&text, " %c %jd", dim->constant < 0 ? '-' : '+', imaxabs(dim->constant));
    }
    return (Code){text_string(&text), true};
}

static const char *large_term(Context *context, const Term *term, AtomNamer *name, void *state) {
    bool is_size = term->coefficient > 0;
    EACH(k, *term) {
        is_size &= term->factors[k]->least >= 0;
    }
    const char *product = string_printf(context, "%" PRId64, term->coefficient);
    EACH(k, *term) {
        product = string_printf(context, is_size ? "%s, %s" : "pdrt_multiply(%s, %s)", product,
                                factor_code(term->factors[k], name, state).text);
    }
    return is_size ? string_printf(context, "PDRT_PRODUCT(%s)", product) : product;
}

Code c_large_dim(const Dim *dim, AtomNamer *name, void *state) {
    Context *context = dim->module->context;
    if (dim_as_atom(dim) || (dim->least > -INT64_MAX && dim->most < INT64_MAX)) {
        return c_dim(dim, name, state);
    }
    const char *sum = dim->constant == 0 && dim->count > 0
                          ? NULL
                          : string_printf(context, "%" PRId64, dim->constant);
    EACH(t, *dim) {
        const char *term = large_term(context, &dim->terms[t], name, state);
        sum = sum ? string_printf(context, "pdrt_add(%s, %s)", sum, term) : term;
    }
    return (Code){sum, false};
}
