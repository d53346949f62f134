/* The normal form of dimensions: sums, products, interning and intervals.
 *
 * Terms are sorted by falling degree, then by their atoms, so the first is the leading term of a
 * monomial order. */
#include "ir/polynomial.h"

#include "ir/ir.h"
#include "support/checked.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_TERMS = 512, MAX_DEGREE = 16, KEY_DIM = 1, KEY_ATOM = 2 };

typedef struct Sum {
    Module *module;
    int64_t constant;
    int count;
    Term terms[MAX_TERMS];
} Sum;

int64_t bound_multiply(int64_t left, int64_t right) {
    int64_t product = 0;
    if (__builtin_mul_overflow(left, right, &product) || product == INT64_MIN) {
        return (left < 0) == (right < 0) ? INT64_MAX : -INT64_MAX;
    }
    return product;
}

/* `infinity` is the side on which the bound lies. */
static int64_t bound_add(int64_t left, int64_t right, int64_t infinity) {
    int64_t sum = 0;
    if (left == infinity || right == infinity || __builtin_add_overflow(left, right, &sum) ||
        sum == INT64_MIN) {
        return infinity;
    }
    return sum;
}

static void widen_by_term(Dim *dim, const Term *term) {
    int64_t least = term->coefficient;
    int64_t most = term->coefficient;
    EACH(k, *term) {
        const Atom *atom = term->factors[k];
        const int64_t corners[] = {
            bound_multiply(least, atom->least), bound_multiply(least, atom->most),
            bound_multiply(most, atom->least), bound_multiply(most, atom->most)};
        least = most = corners[0];
        for (int corner = 1; corner < 4; corner++) {
            least = corners[corner] < least ? corners[corner] : least;
            most = corners[corner] > most ? corners[corner] : most;
        }
        dim->indices |= atom->indices;
    }
    dim->least = bound_add(dim->least, least, -INT64_MAX);
    dim->most = bound_add(dim->most, most, INT64_MAX);
}

static int compare_factors(const Term *left, const Term *right) {
    if (left->count != right->count) {
        return right->count - left->count;
    }
    for (int k = left->count - 1; k >= 0; k--) {
        if (left->factors[k] != right->factors[k]) {
            return right->factors[k]->id - left->factors[k]->id;
        }
    }
    return 0;
}

int dim_compare(const Dim *left, const Dim *right) {
    if (left->count != right->count) {
        return right->count - left->count;
    }
    EACH(k, *left) {
        const int order = compare_factors(&left->terms[k], &right->terms[k]);
        if (order != 0) {
            return order;
        }
        if (left->terms[k].coefficient != right->terms[k].coefficient) {
            return left->terms[k].coefficient < right->terms[k].coefficient ? -1 : 1;
        }
    }
    return (left->constant > right->constant) - (left->constant < right->constant);
}

static void sum_start(Sum *sum, Module *module, int64_t constant) {
    sum->module = module;
    sum->constant = checked_add(module->context, constant, 0);
    sum->count = 0;
}

static void sum_add(Sum *sum, Term term) {
    int place = 0;
    while (place < sum->count && compare_factors(&sum->terms[place], &term) < 0) {
        place++;
    }
    Term *slot = &sum->terms[place];
    if (place < sum->count && compare_factors(slot, &term) == 0) {
        slot->coefficient = checked_add(sum->module->context, slot->coefficient, term.coefficient);
        if (slot->coefficient == 0) {
            sum->count--;
            memmove(slot, slot + 1, (size_t)(sum->count - place) * sizeof *slot);
        }
    } else if (term.coefficient != 0) {
        if (sum->count == MAX_TERMS) {
            module_fail(sum->module, "a size has too many terms; fix some sizes with --shape");
        }
        memmove(slot + 1, slot, (size_t)(sum->count - place) * sizeof *slot);
        *slot = term;
        sum->count++;
    }
}

static const Dim *sum_finish(const Sum *sum) {
    Module *module = sum->module;
    int64_t key[2 + MAX_TERMS * (MAX_DEGREE + 2)];
    size_t length = 0;
    key[length++] = KEY_DIM;
    key[length++] = sum->constant;
    EACH(t, *sum) {
        key[length++] = sum->terms[t].coefficient;
        key[length++] = sum->terms[t].count;
        EACH(k, sum->terms[t]) {
            key[length++] = sum->terms[t].factors[k]->id;
        }
    }
    Dim *dim = map_get_bytes(&module->interned, key, length * sizeof key[0]);
    if (dim) {
        return dim;
    }
    Term *terms = COPY_ARRAY(module->context, Term, sum->terms, sum->count);
    dim = NEW(module->context, Dim);
    *dim = (Dim){module, sum->constant, sum->count, terms, sum->constant, sum->constant, 0};
    EACH(t, *dim) {
        terms[t].factors =
            COPY_ARRAY(module->context, const Atom *, terms[t].factors, terms[t].count);
        widen_by_term(dim, &terms[t]);
    }
    map_put_bytes(&module->interned, key, length * sizeof key[0], dim);
    return dim;
}

const Dim *dim_constant(Module *module, int64_t value) {
    Sum sum;
    sum_start(&sum, module, value);
    return sum_finish(&sum);
}

const Dim *dim_from_term(Module *module, Term term) {
    Sum sum;
    sum_start(&sum, module, term.count == 0 ? term.coefficient : 0);
    if (term.count > 0) {
        sum_add(&sum, term);
    }
    return sum_finish(&sum);
}

const Dim *dim_from_atom(Module *module, Atom fields) {
    const bool is_interned = fields.kind != ATOM_SYMBOL && fields.kind != ATOM_COUNTER;
    const intptr_t key[] = {KEY_ATOM,
                            fields.kind,
                            fields.axis,
                            (intptr_t)fields.extent,
                            (intptr_t)fields.left,
                            (intptr_t)fields.right};
    Atom *atom = is_interned ? map_get_bytes(&module->interned, key, sizeof key) : NULL;
    if (!atom) {
        atom = COPY_ARRAY(module->context, Atom, &fields, 1);
        atom->id = module->atom_count++;
        atom->dim = dim_from_term(module, (Term){1, 1, (const Atom *[]){atom}});
        if (is_interned) {
            map_put_bytes(&module->interned, key, sizeof key, atom);
        }
    }
    return atom->dim;
}

static bool is_reserved(const char *name) {
    const bool is_index = (name[0] == 'i' || name[0] == 'k') && name[1] != '\0' &&
                          name[1 + strspn(name + 1, "0123456789")] == '\0';
    return is_index || string_equals(name, "floor") || string_equals(name, "min") ||
           string_equals(name, "max");
}

const Dim *dim_symbol(Module *module, const char *hint, int64_t least, int64_t most) {
    char *stem =
        string_printf(module->context, "%s%.32s", isalpha((unsigned char)hint[0]) ? "" : "s", hint);
    for (char *character = stem; *character; character++) {
        *character = isalnum((unsigned char)*character) ? *character : '_';
    }
    const char *name = stem;
    /* After a few tries the atom's number is used, so that many equal hints stay cheap. */
    for (int attempt = 2; is_reserved(name) || map_get(&module->symbols, name); attempt++) {
        name = string_printf(module->context, "%s_%d", stem,
                             attempt < 64 ? attempt : module->atom_count + attempt);
    }
    const Dim *dim = dim_from_atom(module, (Atom){.kind = ATOM_SYMBOL,
                                                  .name = name,
                                                  .least = least < -INT64_MAX ? -INT64_MAX : least,
                                                  .most = most});
    map_put(&module->symbols, name, dim);
    return dim;
}

static int64_t last_index(const Dim *extent) {
    return extent->most > 0 ? extent->most - 1 : 0;
}

const Dim *dim_axis(int axis, const Dim *extent) {
    if (dim_is(extent, 1)) {
        return dim_constant(extent->module, 0);
    }
    return dim_from_atom(extent->module, (Atom){.kind = ATOM_AXIS,
                                                .axis = axis,
                                                .extent = extent,
                                                .most = last_index(extent),
                                                .indices = 1U << axis});
}

const Dim *dim_counter(Module *module, const Dim *extent) {
    return dim_from_atom(module, (Atom){.kind = ATOM_COUNTER,
                                        .extent = extent,
                                        .least = extent ? 0 : -INT64_MAX,
                                        .most = extent ? last_index(extent) : INT64_MAX,
                                        .indices = USES_COUNTER});
}

static void sum_add_scaled(Sum *sum, const Dim *dim, int64_t factor) {
    EACH(t, *dim) {
        Term term = dim->terms[t];
        term.coefficient = checked_multiply(sum->module->context, term.coefficient, factor);
        sum_add(sum, term);
    }
}

static const Dim *add_scaled(const Dim *left, const Dim *right, int64_t factor) {
    Context *context = left->module->context;
    Sum sum;
    sum_start(
        &sum, left->module,
        checked_add(context, left->constant, checked_multiply(context, right->constant, factor)));
    sum_add_scaled(&sum, left, 1);
    sum_add_scaled(&sum, right, factor);
    return sum_finish(&sum);
}

const Dim *dim_add(const Dim *left, const Dim *right) {
    return add_scaled(left, right, 1);
}

const Dim *dim_subtract(const Dim *left, const Dim *right) {
    return add_scaled(left, right, -1);
}

static Term multiply_terms(Module *module, const Term *left, const Term *right) {
    Term product = {checked_multiply(module->context, left->coefficient, right->coefficient),
                    left->count + right->count, NULL};
    if (product.count > MAX_DEGREE) {
        module_fail(module, "a size has too many factors; fix some sizes with --shape");
    }
    product.factors = NEW_ARRAY(module->context, const Atom *, product.count);
    for (int l = 0, r = 0; l + r < product.count;) {
        if (r == right->count ||
            (l < left->count && left->factors[l]->id < right->factors[r]->id)) {
            product.factors[l + r] = left->factors[l];
            l++;
        } else {
            product.factors[l + r] = right->factors[r];
            r++;
        }
    }
    return product;
}

const Dim *dim_multiply(const Dim *left, const Dim *right) {
    Module *module = left->module;
    Sum sum;
    sum_start(&sum, module, checked_multiply(module->context, left->constant, right->constant));
    sum_add_scaled(&sum, left, right->constant);
    sum_add_scaled(&sum, right, left->constant);
    EACH(l, *left) {
        EACH(r, *right) {
            sum_add(&sum, multiply_terms(module, &left->terms[l], &right->terms[r]));
        }
    }
    return sum_finish(&sum);
}

const Dim *dim_plus(const Dim *dim, int64_t addend) {
    return dim_add(dim, dim_constant(dim->module, addend));
}

const Dim *dim_times(const Dim *dim, int64_t factor) {
    return dim_multiply(dim, dim_constant(dim->module, factor));
}
