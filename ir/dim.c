/* Looking into dimensions: their atoms, substitution and text. */
#include "ir/polynomial.h"

#include "ir/ir.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int64_t dim_fixed(const Dim *dim, const char *what) {
    if (!dim_is_constant(dim)) {
        module_fail(dim->module, "%s must be fixed, but is %s; give the inputs' sizes with --shape",
                    what, dim_string(dim));
    }
    return dim->constant;
}

const Atom *dim_as_atom(const Dim *dim) {
    return dim->count == 1 && dim->terms[0].factors[0]->dim == dim ? dim->terms[0].factors[0]
                                                                   : NULL;
}

static bool atom_contains(const Atom *outer, const Atom *atom) {
    return outer == atom || (outer->left && outer->id > atom->id &&
                             (dim_contains(outer->left, atom) || dim_contains(outer->right, atom)));
}

bool dim_contains(const Dim *dim, const Atom *atom) {
    if ((dim->indices & atom->indices) != atom->indices) {
        return false;
    }
    EACH(t, *dim) {
        EACH(k, dim->terms[t]) {
            if (atom_contains(dim->terms[t].factors[k], atom)) {
                return true;
            }
        }
    }
    return false;
}

const Dim *dim_coefficient(const Dim *dim, const Atom *atom) {
    Module *module = dim->module;
    const Dim *coefficient = dim_constant(module, 0);
    EACH(t, *dim) {
        const Term *term = &dim->terms[t];
        const Dim *others = dim_constant(module, term->coefficient);
        int occurrences = 0;
        EACH(k, *term) {
            if (term->factors[k] == atom) {
                occurrences++;
            } else if (atom_contains(term->factors[k], atom)) {
                return NULL;
            } else {
                others = dim_multiply(others, term->factors[k]->dim);
            }
        }
        if (occurrences > 1) {
            return NULL;
        }
        coefficient = occurrences == 1 ? dim_add(coefficient, others) : coefficient;
    }
    return coefficient;
}

static const Dim *substitute_atom(const Atom *atom, AtomReplacer *replace, void *state) {
    if (!atom->left) {
        const Dim *replacement = replace(atom, state);
        return replacement ? replacement : atom->dim;
    }
    const Dim *left = dim_substitute(atom->left, replace, state);
    const Dim *right = dim_substitute(atom->right, replace, state);
    if (left == atom->left && right == atom->right) {
        return atom->dim;
    }
    return atom->kind == ATOM_MIN   ? dim_min(left, right)
           : atom->kind == ATOM_MAX ? dim_max(left, right)
                                    : dim_floor_divide(left, right);
}

const Dim *dim_substitute(const Dim *dim, AtomReplacer *replace, void *state) {
    const Dim *sum = dim_constant(dim->module, dim->constant);
    EACH(t, *dim) {
        const Dim *product = dim_constant(dim->module, dim->terms[t].coefficient);
        EACH(k, dim->terms[t]) {
            product =
                dim_multiply(product, substitute_atom(dim->terms[t].factors[k], replace, state));
        }
        sum = dim_add(sum, product);
    }
    return sum;
}

void dim_visit_symbols(const Dim *dim, SymbolVisitor *visit, void *state) {
    EACH(t, *dim) {
        EACH(k, dim->terms[t]) {
            const Atom *atom = dim->terms[t].factors[k];
            if (atom->kind == ATOM_SYMBOL) {
                visit(atom, state);
            } else if (atom->left) {
                dim_visit_symbols(atom->left, visit, state);
                dim_visit_symbols(atom->right, visit, state);
            }
        }
    }
}

static const char *atom_string(Context *context, const Atom *atom, const Map *names) {
    const char *name = names ? map_get_pointer(names, atom) : NULL;
    if (name) {
        return name;
    }
    switch (atom->kind) {
    case ATOM_SYMBOL:
        return atom->name;
    case ATOM_AXIS:
        return string_printf(context, "i%d", atom->axis);
    case ATOM_COUNTER:
        return string_printf(context, "k%d", atom->id);
    default:
        break;
    }
    const char *left = dim_string_named(atom->left, names);
    const char *right = dim_string_named(atom->right, names);
    if (atom->kind == ATOM_FLOOR_DIVIDE) {
        return string_printf(context, "floor(%s, %s)", left, right);
    }
    const bool swaps = !dim_is_constant(atom->right) && strcmp(left, right) > 0;
    return string_printf(context, "%s(%s, %s)", atom->kind == ATOM_MIN ? "min" : "max",
                         swaps ? right : left, swaps ? left : right);
}

typedef struct PrintedTerm {
    const char *factors;
    int64_t coefficient;
} PrintedTerm;

static int compare_strings(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Added terms come before subtracted ones. */
static int compare_printed(const void *left, const void *right) {
    const PrintedTerm *first = left;
    const PrintedTerm *second = right;
    const int signs = (first->coefficient < 0) - (second->coefficient < 0);
    return signs != 0 ? signs : strcmp(first->factors, second->factors);
}

static PrintedTerm print_term(Context *context, const Term *term, const Map *names) {
    const char **factors = NEW_ARRAY(context, const char *, term->count);
    EACH(k, *term) {
        factors[k] = atom_string(context, term->factors[k], names);
    }
    qsort((void *)factors, (size_t)term->count, sizeof *factors, compare_strings);
    Text text = {.context = context};
    EACH(k, *term) {
        text_printf(&text, "%s%s", k > 0 ? "*" : "", factors[k]);
    }
    return (PrintedTerm){text_string(&text), term->coefficient};
}

/* The text is sorted, so that it does not depend on the order in which atoms were made. */
const char *dim_string_named(const Dim *dim, const Map *names) {
    Context *context = dim->module->context;
    if (dim_is_constant(dim)) {
        return string_printf(context, "%" PRId64, dim->constant);
    }
    PrintedTerm *terms = NEW_ARRAY(context, PrintedTerm, dim->count);
    EACH(t, *dim) {
        terms[t] = print_term(context, &dim->terms[t], names);
    }
    qsort(terms, (size_t)dim->count, sizeof *terms, compare_printed);
    Text text = {.context = context};
    EACH(t, *dim) {
        const int64_t coefficient = terms[t].coefficient;
        text_append(&text, coefficient < 0 ? (t > 0 ? " - " : "-") : (t > 0 ? " + " : ""));
        if (imaxabs(coefficient) != 1) {
            text_printf(&text, "%jd*", imaxabs(coefficient));
        }
        text_append(&text, terms[t].factors);
    }
    if (dim->constant != 0) {
        text_printf(&text, " %c %jd", dim->constant < 0 ? '-' : '+', imaxabs(dim->constant));
    }
    return text_string(&text);
}

const char *dim_string(const Dim *dim) {
    return dim_string_named(dim, NULL);
}
