/* The verifier. */
#ifndef IR_VERIFY_H
#define IR_VERIFY_H

#include "ir/ir.h"

/* Fails unless each op passes op_check, each value and symbol is defined once and before its uses,
 * within their scope, and the ports are well formed. */
void module_verify(Module *module);

/* The same. A failure starts with what `places` has for the address of the op, or of the port's
 * name, that is at fault. */
void module_verify_at(Module *module, const Map *places);

#endif
