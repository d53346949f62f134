/* Recognising the files of the legacy v2 engine, which Paddle had until 2018. */
#ifndef FRONTEND_READ_LEGACY_H
#define FRONTEND_READ_LEGACY_H

#include "support/file.h"

/* Each takes the first bytes of a file. */

/* A network's configuration, alone or merged with its parameters. */
bool legacy_is_network(Bytes head);
bool legacy_is_parameter(Bytes head);
/* A tar of parameters, gzipped or not. */
bool legacy_is_archive(Bytes head);

#endif
