/* What the importers of optimizers share. Each is a formula over a parameter, its gradient and
 * some accumulators. For a sparse gradient the same formula runs on just the rows that it has. */
#ifndef FRONTEND_UPDATE_H
#define FRONTEND_UPDATE_H

#include "frontend/sparse.h"

/* The update of one parameter. A merged op has several, and `index` picks one from each slot. */
typedef struct Update {
    Import *import;
    int index;
    Value *table;    /* the whole parameter */
    Value *gradient; /* of the rows that `ids` names, or of all if that is NULL */
    Value *ids;
    Value *rate;     /* of rank 0 */
    Value *is_fixed; /* a bool that broadcasts, and is true where nothing changes; or NULL */
} Update;

/* Calls `formula` for each parameter of the op, with a dense gradient. */
void update_each(Import *import, void (*formula)(Update *update));
/* Confines the update to the rows that a sparse gradient has. */
void update_given_rows(Update *update);

/* The whole of an accumulator, in the parameter's type and shape. */
Value *update_input(const Update *update, const char *slot);
/* A slot's one number, or an attribute that the input `slot` may override, with rank 0. */
Value *update_number(const Update *update, const char *slot);
Value *update_attribute(const Update *update, const char *name, const char *slot, double otherwise);
/* The part of the parameter, or of an accumulator, that the gradient covers. */
Value *update_read(const Update *update, const char *slot);
/* Sets the output that is named after `slot`, from that part or from the whole. */
void update_write(const Update *update, const char *slot, Value *part);
void update_output(const Update *update, const char *slot, Value *whole);
/* Whether that output is the variable of the input. */
bool update_is_in_place(const Update *update, const char *slot);

/* Multiplies the one number of a slot, and returns the product with rank 0. */
Value *update_scale_number(const Update *update, const char *slot, Value *factor);
/* Subtracts the direction times the rate from the parameter. */
void update_descend(const Update *update, Value *direction);

/* These set an accumulator to kept * old + term, or to kept * old + (1 - kept) * latest, and return
 * that. */
Value *update_accumulate(const Update *update, const char *slot, Value *kept, Value *term);
Value *update_average(const Update *update, const char *slot, Value *kept, Value *latest);

/* The Euclidean norm of all elements, with rank 0. */
Value *whole_norm(Value *value);

#endif
