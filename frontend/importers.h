/* The importers of all families, by op type. */
#ifndef FRONTEND_IMPORTERS_H
#define FRONTEND_IMPORTERS_H

#include "frontend/import.h"

/* From each legacy name to its Importer. */
Map importers_by_type(Context *context);
/* What `user_ops` holds for the op, under its type as saved or without its PIR dialect; or NULL. */
const void *importer_supplied(const Map *user_ops, const SourceOp *op);

#endif
