/* The importers of all families, by op type. */
#ifndef FRONTEND_IMPORTERS_H
#define FRONTEND_IMPORTERS_H

#include "frontend/flow.h"
#include "frontend/import.h"

/* From each legacy name to its Importer. */
Map importers_by_type(Context *context);
/* The name of the op's importer: its type, with "[complex]" if it reads or writes such numbers. */
const char *importer_name(Context *context, const FlowOp *op);
/* What `user_ops` holds for the op, under its type as saved or without its PIR dialect; or NULL. */
const void *importer_supplied(const Map *user_ops, const SourceOp *op);

#endif
