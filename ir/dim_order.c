/* Comparisons of dimensions, and the operations that simplify by them: division, min and max. */
#include "ir/polynomial.h"

#include "ir/ir.h"
#include "kernels/cpu/arithmetic.h"

enum { PROOF_DEPTH = 6, MAX_DIVISION_STEPS = 64 };

/* Whether products with `dim` are sure to fit, so that a proof cannot fail by overflow. */
static bool is_modest(const Dim *dim) {
    bool modest = pdrt_abs(dim->constant) <= MAX_EXTENT && dim->count <= 16;
    EACH(t, *dim) {
        modest = modest && pdrt_abs(dim->terms[t].coefficient) <= MAX_EXTENT;
    }
    return modest;
}

/* Whether the bounds of `atom` could mention `other`. Indices never bound what is free of them. */
static bool comes_after(const Atom *atom, const Atom *other) {
    return !atom->indices == !other->indices ? atom->id > other->id : atom->indices != 0;
}

/* The latest atom that has bounds in terms of other dimensions. */
static const Atom *latest_bounded_atom(const Dim *dim) {
    const Atom *latest = NULL;
    EACH(t, *dim) {
        EACH(k, dim->terms[t]) {
            const Atom *atom = dim->terms[t].factors[k];
            if ((atom->extent || atom->left) && (!latest || comes_after(atom, latest))) {
                latest = atom;
            }
        }
    }
    return latest;
}

/* Eliminates one atom at a time, putting in its place the bound that is worst for the claim. */
static bool prove_not_negative(const Dim *dim, int depth) {
    if (dim->least >= 0 || dim->most < 0) {
        return dim->least >= 0;
    }
    const Atom *atom = depth > 0 && is_modest(dim) ? latest_bounded_atom(dim) : NULL;
    const Dim *slope = atom ? dim_coefficient(dim, atom) : NULL;
    if (!slope || (slope->least < 0 && slope->most > 0)) {
        return false;
    }
    const bool rises = slope->least >= 0;
    const Dim *rest = dim_subtract(dim, dim_multiply(slope, atom->dim));
    if (atom->extent) {
        return is_modest(atom->extent) &&
               prove_not_negative(
                   rises ? rest : dim_add(rest, dim_multiply(slope, dim_plus(atom->extent, -1))),
                   depth);
    }
    if (!is_modest(atom->left) || !is_modest(atom->right)) {
        return false;
    }
    if (atom->kind == ATOM_FLOOR_DIVIDE) {
        if (!dim_is_constant(atom->right)) {
            return false;
        }
        const int64_t divisor = atom->right->constant;
        const Dim *worst = rises ? dim_plus(atom->left, 1 - divisor) : atom->left;
        const Dim *scaled = dim_add(dim_times(rest, divisor), dim_multiply(slope, worst));
        /* An integer above -1 is not negative. */
        return prove_not_negative(dim_plus(scaled, divisor - 1), depth - 1) ||
               (rises && atom->least >= 0 && prove_not_negative(rest, depth - 1));
    }
    const bool either_suffices = rises == (atom->kind == ATOM_MAX);
    const bool by_left =
        prove_not_negative(dim_add(rest, dim_multiply(slope, atom->left)), depth - 1);
    if (by_left == either_suffices) {
        return by_left;
    }
    return prove_not_negative(dim_add(rest, dim_multiply(slope, atom->right)), depth - 1);
}

bool dim_at_most(const Dim *left, const Dim *right) {
    if (left == right ||
        (left->most <= right->least && left->most < INT64_MAX && right->least > -INT64_MAX)) {
        return true;
    }
    if (dim_is_constant(left) && dim_is_constant(right)) {
        return left->constant <= right->constant;
    }
    return pdrt_abs(left->constant) < INT64_MAX / 2 && pdrt_abs(right->constant) < INT64_MAX / 2 &&
           prove_not_negative(dim_subtract(right, left), PROOF_DEPTH);
}

static const Dim *extreme(AtomKind kind, const Dim *left, const Dim *right) {
    const bool is_min = kind == ATOM_MIN;
    if (dim_at_most(left, right)) {
        return is_min ? left : right;
    }
    if (dim_at_most(right, left)) {
        return is_min ? right : left;
    }
    const bool is_ordered = dim_compare(left, right) < 0;
    return dim_from_atom(
        left->module,
        (Atom){.kind = kind,
               .left = is_ordered ? left : right,
               .right = is_ordered ? right : left,
               .least = (left->least < right->least) == is_min ? left->least : right->least,
               .most = (left->most < right->most) == is_min ? left->most : right->most,
               .indices = left->indices | right->indices});
}

const Dim *dim_min(const Dim *left, const Dim *right) {
    return extreme(ATOM_MIN, left, right);
}

const Dim *dim_max(const Dim *left, const Dim *right) {
    return extreme(ATOM_MAX, left, right);
}

/* term / divisor, or NULL if that is not a whole term. */
static const Dim *divide_term(Module *module, const Term *term, const Term *divisor) {
    if (term->coefficient % divisor->coefficient != 0) {
        return NULL;
    }
    Term quotient = {term->coefficient / divisor->coefficient, 0,
                     NEW_ARRAY(module->context, const Atom *, term->count)};
    int matched = 0;
    EACH(k, *term) {
        if (matched < divisor->count && term->factors[k] == divisor->factors[matched]) {
            matched++;
        } else {
            quotient.factors[quotient.count++] = term->factors[k];
        }
    }
    return matched == divisor->count ? dim_from_term(module, quotient) : NULL;
}

typedef struct Division {
    const Dim *quotient;
    const Dim *rest;
} Division;

/* Long division: dividend = quotient * divisor + rest. */
static Division divide(const Dim *dividend, const Dim *divisor) {
    Module *module = dividend->module;
    const bool is_constant = dim_is_constant(divisor);
    const Term leading = is_constant ? (Term){divisor->constant, 0, NULL} : divisor->terms[0];
    const int64_t whole =
        is_constant ? pdrt_floor_divide(dividend->constant, divisor->constant) : 0;
    Division division = {dim_constant(module, whole), NULL};
    division.rest = dim_subtract(dividend, dim_multiply(division.quotient, divisor));
    for (int step = 0; step < MAX_DIVISION_STEPS; step++) {
        const Dim *part = NULL;
        for (int t = 0; t < division.rest->count && !part; t++) {
            part = divide_term(module, &division.rest->terms[t], &leading);
        }
        if (!part) {
            break;
        }
        division.quotient = dim_add(division.quotient, part);
        division.rest = dim_subtract(division.rest, dim_multiply(part, divisor));
    }
    return division;
}

static bool is_remainder(const Dim *rest, const Dim *divisor) {
    return dim_is(rest, 0) || (dim_at_most(dim_constant(rest->module, 0), rest) &&
                               dim_at_most(rest, dim_plus(divisor, -1)));
}

static const Dim *quotient_atom(const Dim *left, const Dim *right) {
    Atom atom = {.kind = ATOM_FLOOR_DIVIDE,
                 .left = left,
                 .right = right,
                 .indices = left->indices | right->indices};
    if (dim_is_constant(right)) {
        const int64_t divisor = right->constant;
        atom.least =
            left->least == -INT64_MAX ? -INT64_MAX : pdrt_floor_divide(left->least, divisor);
        atom.most = left->most == INT64_MAX ? INT64_MAX : pdrt_floor_divide(left->most, divisor);
    } else {
        const int64_t least = pdrt_abs(left->least);
        atom.most = least > pdrt_abs(left->most) ? least : pdrt_abs(left->most);
        atom.least = left->least >= 0 && right->least >= 0 ? 0 : -atom.most;
    }
    return atom.least == atom.most ? dim_constant(left->module, atom.least)
                                   : dim_from_atom(left->module, atom);
}

static int64_t common_divisor(int64_t left, int64_t right) {
    return right == 0 ? pdrt_abs(left) : common_divisor(right, left % right);
}

/* Divides by a constant above 1 that divides none of the terms. */
static const Dim *divide_rest(const Dim *rest, int64_t divisor) {
    Module *module = rest->module;
    EACH(t, *rest) {
        const int64_t common = common_divisor(divisor, rest->terms[t].coefficient);
        if (common > 1) {
            const Dim *first = dim_constant(module, common);
            const Division division = divide(rest, first);
            if (is_remainder(division.rest, first)) {
                return dim_over(division.quotient, divisor / common);
            }
        }
    }
    const Atom *inner = dim_as_atom(dim_plus(rest, -rest->constant));
    if (inner && inner->kind == ATOM_FLOOR_DIVIDE && dim_is_constant(inner->right) &&
        bound_multiply(inner->right->constant, divisor) <= MAX_EXTENT) {
        return dim_over(dim_plus(inner->left, rest->constant * inner->right->constant),
                        inner->right->constant * divisor);
    }
    return quotient_atom(rest, dim_constant(module, divisor));
}

const Dim *dim_floor_divide(const Dim *left, const Dim *right) {
    if (dim_is(right, 0)) {
        return right;
    }
    if (dim_is_constant(right) && right->constant < 0) {
        return dim_floor_divide(dim_times(left, -1), dim_times(right, -1));
    }
    const Division division = divide(left, right);
    if (is_remainder(division.rest, right)) {
        return division.quotient;
    }
    if (dim_is_constant(right)) {
        return dim_add(division.quotient, divide_rest(division.rest, right->constant));
    }
    return is_remainder(left, right) ? dim_constant(left->module, 0) : quotient_atom(left, right);
}

const Dim *dim_ceil_divide(const Dim *left, const Dim *right) {
    if (right->least >= 0) {
        return dim_floor_divide(dim_add(left, dim_plus(right, -1)), right);
    }
    return dim_times(dim_floor_divide(dim_times(left, -1), right), -1);
}

const Dim *dim_modulo(const Dim *left, const Dim *right) {
    return dim_subtract(left, dim_multiply(dim_floor_divide(left, right), right));
}

const Dim *dim_over(const Dim *dim, int64_t divisor) {
    return dim_floor_divide(dim, dim_constant(dim->module, divisor));
}
