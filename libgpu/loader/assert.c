// SPDX-License-Identifier: MIT
/*
 * __assertfail for machine code. It saves its arguments in a record that follows it, and then ends
 * the kernel by a store to address 0: a fault of the MMU needs no trap handler to be reported.
 */
#include <string.h>

#include "libgpu/loader/cubin.h"

/* The arguments, as the calling convention leaves them in R4 to R11. */
struct assert_record {
	u64 condition, file;
	u32 line, unused;
	u64 function;
};

/* Each instruction stalls or waits for all that the next could need, since speed is no concern. */
/* clang-format off */
static const u64 routine[][2] = {
	{ 0x00000000000c7802, 0x03ffde0000000f00 },	/* MOV R12, low half of the record's address */
	{ 0x00000000000d7802, 0x000fde0000000f00 },	/* MOV R13, high half */
	{ 0x0000820000047ab9, 0x000fde0000000a00 },	/* ULDC.64 UR4, c[0x0][0x208] */
	{ 0x000000040c007986, 0x0001de000c101d04 },	/* STG.E.128 desc[UR4][R12.64], R4 */
	{ 0x000010080c007986, 0x0001de000c101d04 },	/* STG.E.128 desc[UR4][R12.64+0x10], R8 */
	{ 0x0000000000007992, 0x0013ec0000008000 },	/* MEMBAR.ALL.CTA */
	{ 0x0000000000007992, 0x002fec0000003000 },	/* MEMBAR.SC.SYS */
	{ 0x00000000000079ab, 0x000fc00000000000 },	/* ERRBAR */
	{ 0x00000000000075ab, 0x000fec0000000000 },	/* CGAERRBAR */
	{ 0x00000000000c7802, 0x000fde0000000f00 },	/* MOV R12, 0x0 */
	{ 0x00000000000d7802, 0x000fde0000000f00 },	/* MOV R13, 0x0 */
	{ 0x000000080c007986, 0x0001de000c101904 },	/* STG.E desc[UR4][R12.64], R8 */
	{ 0x0000000000007992, 0x0013ec0000008000 },	/* MEMBAR.ALL.CTA */
	{ 0x0000000000007992, 0x002fec0000003000 },	/* MEMBAR.SC.SYS */
	{ 0x00000000000079ab, 0x000fc00000000000 },	/* ERRBAR */
	{ 0x00000000000075ab, 0x000fec0000000000 },	/* CGAERRBAR */
	{ 0x000000000000794d, 0x000fea0003800000 },	/* EXIT */
	{ 0xfffffffc00fc7947, 0x000fc0000383ffff },	/* BRA to itself, as nvcc ends all code */
};
/* clang-format on */

enum {
	IMMEDIATE_AT = 4,
	RECORD_AT = ASSERT_ROUTINE_SIZE - sizeof(struct assert_record),
};

_Static_assert(sizeof(routine) <= RECORD_AT, "the routine and its record overlap");

u64 assert_routine_write(u8 to[ASSERT_ROUTINE_SIZE], u64 address)
{
	u64 record = address + RECORD_AT;
	u32 halves[] = { record, record >> 32 };

	memcpy(to, routine, sizeof(routine));
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++)
		memcpy(to + i * INSTRUCTION_SIZE + IMMEDIATE_AT, &halves[i], sizeof(halves[i]));
	return record;
}

/* The kernel chose @address, so only the program's own data is read. */
static const char *read_string(struct program_host *host, const struct program *program,
			       u64 address, char *text, size_t size)
{
	u64 offset = address - program->data_address;

	if (offset >= program->data_size)
		return "?";
	size = min_u64(size - 1, program->data_size - offset);
	text[size] = '\0';
	return host->read(host, text, address, size) ? "?" : text;
}

bool program_failed_assert(struct program_host *host, const struct program *program)
{
	char condition[512], file[512], function[512];
	struct assert_record record;

	if (!program->assert_record ||
	    host->read(host, &record, program->assert_record, sizeof(record)) || !record.condition)
		return false;
	host->write(host, program->assert_record, &(struct assert_record){ 0 }, sizeof(record));
	diag_set("%s:%u: %s: Assertion `%s` failed",
		 read_string(host, program, record.file, file, sizeof(file)), record.line,
		 read_string(host, program, record.function, function, sizeof(function)),
		 read_string(host, program, record.condition, condition, sizeof(condition)));
	return true;
}
