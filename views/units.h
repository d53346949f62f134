/* Quantities as people read them. */
#ifndef VIEWS_UNITS_H
#define VIEWS_UNITS_H

#include "support/context.h"

/* To three digits, with a decimal prefix before the unit: "25.6 M", "1.20 GFLOP". */
const char *units_count(Context *context, double count, const char *unit);
/* The same with a binary prefix: "512 B", "97.8 MiB". */
const char *units_bytes(Context *context, double bytes);

#endif
