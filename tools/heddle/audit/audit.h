/* SPDX-License-Identifier: MIT */
/* What `heddle run` and its audit library agree on. */
#ifndef TOOLS_HEDDLE_AUDIT_AUDIT_H
#define TOOLS_HEDDLE_AUDIT_AUDIT_H

#define AUDIT_LIBRARY "libheddle-audit.so"
/* The absolute path of lib/heddle. */
#define AUDIT_FOLDER_VARIABLE "HEDDLE_LIBRARIES"
/* Set if the device needs PTX. */
#define AUDIT_PTX_VARIABLE "HEDDLE_KEEP_PTX"

#endif
