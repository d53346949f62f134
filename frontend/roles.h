/* What each persistable variable of a training program is for. */
#ifndef FRONTEND_ROLES_H
#define FRONTEND_ROLES_H

#include "frontend/flow.h"
#include "ir/ops.h"

/* By variable number. `first_of_apply` is that of the last phase. */
const VariableRole *variable_roles(const Flow *flow, int first_of_apply);

#endif
