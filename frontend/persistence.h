/* State: the persistable variables that a run reads and then changes. Each context keeps its own
 * from run to run, starting from the saved values. */
#ifndef FRONTEND_PERSISTENCE_H
#define FRONTEND_PERSISTENCE_H

#include "frontend/state.h"

/* After an import without state: the variables that turned out to be state. */
FlowVariables persistence_find(const Import *import);
/* Before the ops: gives each variable what the context has kept. Returns where it is kept. */
Values persistence_load(Import *import, FlowVariables variables);
/* After the ops, so that a run that fails changes nothing. */
void persistence_store(const Import *import, FlowVariables variables, Values keepers);

#endif
