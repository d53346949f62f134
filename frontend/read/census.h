/* Counting the ops in a program file without decoding it, which takes many times its size in
 * memory. Each counts up to any damage, and leaves that for the reader to report. */
#ifndef FRONTEND_READ_CENSUS_H
#define FRONTEND_READ_CENSUS_H

#include "support/file.h"

size_t census_of_program_desc(Bytes contents);
size_t census_of_pir(Bytes contents);

#endif
