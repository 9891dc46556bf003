/* SPDX-License-Identifier: MIT */
#ifndef FIRMWARE_CPU_SANDBOX_H
#define FIRMWARE_CPU_SANDBOX_H

/* Confine this process, answer the CPU_START that gave these, and serve the requests after it. */
_Noreturn void sandbox_run(int doorbell_fd, unsigned int cores);

/* Answer the backend's request, with diag_get() if it failed. */
void sandbox_reply(int error);

#endif
