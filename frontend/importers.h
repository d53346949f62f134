/* The importers of all families, by op type. */
#ifndef FRONTEND_IMPORTERS_H
#define FRONTEND_IMPORTERS_H

#include "frontend/import.h"

/* From each legacy name to its Importer. */
Map importers_by_type(Context *context);

#endif
