/* Writing a folder that appears, or replaces another, whole or not at all.
 *
 * The files go to a hidden folder beside it, .NAME.partial, which then takes its place.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_FOLDER_H
#define PDRT_FOLDER_H

#include "runtime/train/files.h"

/* Writes the files into `directory`, which exists and is empty. */
typedef pdrt_status pdrt_fill_function(void *state, const char *directory, pdrt_error *error);

/* Returns once the folder is on the disk, creating its parents if need be. Files of the old folder
 * that the new one lacks are kept. It refuses to replace one that has other folders in it. */
pdrt_status pdrt_folder_write(const char *path, pdrt_fill_function *fill, void *state,
                              pdrt_error *error);

/* Where to read the folder. That is `path`, unless a writer died between two renames, on a file
 * system that cannot swap folders: the old one is then .NAME.previous until the next write. */
const char *pdrt_folder_locate(const char *path, char room[PDRT_PATH_BYTES]);

#endif
