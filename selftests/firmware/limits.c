// SPDX-License-Identifier: MIT
/* A guest's limits that no option sets. */
#include <string.h>

#include "selftests/firmware/guest.h"

enum {
	BINDINGS = 131072,
	AT_ONCE = 128,
};

static struct guest guest, *const g = &guest;

/* Spread over the spaces, since one process cannot hold that many mappings. */
TEST(bindings_are_capped_and_returned)
{
	u64 extents[AT_ONCE][2];

	guest_boot(g);
	CHECK_RESULT(ASK(g, VRAM_ACQUIRE, EXTENTS(g, 0, VPAGE)), OK);
	for (u32 space = 0; space < GUEST_GROUPS; space++)
		CHECK_RESULT(ASK(g, SPACE_CREATE, .space = space), OK);
	for (u32 i = 0; i < AT_ONCE; i++)
		memcpy(extents[i], (u64[]){ 0, VPAGE }, sizeof(extents[i]));
	for (u64 i = 0; i < BINDINGS / AT_ONCE; i++)
		CHECK_RESULT(ASK(g, BIND_VRAM, .space = i % GUEST_GROUPS,
				 .address = VA + (1 + i * AT_ONCE) * VPAGE,
				 .extent_count = guest_set_extents(g, *extents, sizeof(extents))),
			     OK);

	CHECK_RESULT(ASK(g, BIND_VRAM, .address = VA, EXTENTS(g, 0, VPAGE)), NO_MEMORY);
	CHECK_RESULT(ASK(g, UNBIND, .address = VA + VPAGE, .size = VPAGE), OK);
	CHECK_RESULT(ASK(g, BIND_VRAM, .address = VA, EXTENTS(g, 0, VPAGE)), OK);
	CHECK_EQ(guest_quit(g), 0);
}
