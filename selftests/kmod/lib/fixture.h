/* SPDX-License-Identifier: MIT */
/* The kernel's test harness, and a fixture: a client that must leave nothing behind. */
#ifndef SELFTESTS_KMOD_LIB_FIXTURE_H
#define SELFTESTS_KMOD_LIB_FIXTURE_H

#include <kselftest_harness.h>

/* Heddle has its own, which mean the same. */
#undef ARRAY_SIZE
#undef __printf

#include "selftests/kmod/lib/client.h"

/* clang-format off */
#define CLIENT_FIXTURE(name)						\
	FIXTURE(name) { struct client client; };			\
	FIXTURE_SETUP(name) { client_open(&self->client, 0, 0); }	\
	FIXTURE_TEARDOWN(name)						\
	{								\
		client_close(&self->client);				\
		EXPECT_TRUE(EVENTUALLY(device_is_idle(0)));		\
	}
/* clang-format on */

#endif
