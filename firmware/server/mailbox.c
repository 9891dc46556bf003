// SPDX-License-Identifier: MIT
/* The command mailbox: copy a command out, refuse what no handler should see, and answer. */
#include <err.h>
#include <errno.h>

#include "firmware/server/device.h"
#include "libgpu/util/diag.h"

enum field {
	SPACE = 1 << 0,
	GROUP = 1 << 1,
	CHANNEL = 1 << 2, /* and its engine */
	SCHEDULE = 1 << 3, /* priority and time limit */
	EXTENTS = 1 << 4,
	ADDRESS = 1 << 5,
	SIZE = 1 << 6,
};

static const struct handler {
	int (*run)(struct device *device, const struct command *command);
	unsigned int fields;
} handlers[] = {
	[HEDDLE_OP_VRAM_ACQUIRE] = { vram_acquire, EXTENTS },
	[HEDDLE_OP_VRAM_RELEASE] = { vram_release, EXTENTS },
	[HEDDLE_OP_SPACE_CREATE] = { space_create, SPACE },
	[HEDDLE_OP_SPACE_DESTROY] = { space_destroy, SPACE },
	[HEDDLE_OP_BIND_VRAM] = { space_bind, SPACE | ADDRESS | EXTENTS },
	[HEDDLE_OP_BIND_SYSTEM] = { space_bind, SPACE | ADDRESS | EXTENTS },
	[HEDDLE_OP_UNBIND] = { space_unbind, SPACE | ADDRESS | SIZE },
	[HEDDLE_OP_GROUP_CREATE] = { group_create, GROUP | SPACE | SCHEDULE | ADDRESS },
	[HEDDLE_OP_GROUP_DESTROY] = { group_destroy, GROUP },
	[HEDDLE_OP_CHANNEL_CREATE] = { group_add_channel, GROUP | CHANNEL | ADDRESS },
	[HEDDLE_OP_BIND_VRAM_READ_ONLY] = { space_bind, SPACE | ADDRESS | EXTENTS },
	[HEDDLE_OP_BIND_SYSTEM_READ_ONLY] = { space_bind, SPACE | ADDRESS | EXTENTS },
};

/* After this, a handler may use any ID as an index. */
static bool is_well_formed(const struct device *device, const struct heddle_pci_command *command,
			   unsigned int fields)
{
	const struct {
		enum field field;
		u64 value, most;
	} checks[] = {
		{ SPACE, command->space, device->info.max_spaces - 1 },
		{ GROUP, command->group, device->info.max_groups - 1 },
		{ CHANNEL, command->channel, DEVICE_MAX_CHANNELS - 1 },
		{ CHANNEL, command->engine, HEDDLE_ENGINES - 1 },
		{ SCHEDULE, command->priority, HEDDLE_PRIORITIES - 1 },
		{ SCHEDULE, command->timeout_ms, UINT32_MAX },
		{ EXTENTS, command->extent_count, HEDDLE_PCI_MAX_EXTENTS },
		{ ADDRESS, command->address, UINT64_MAX },
		{ SIZE, command->size, UINT64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i].value > (fields & checks[i].field ? checks[i].most : 0))
			return false;
	return !command->reserved[0] && !command->reserved[1] &&
	       (command->extent_count || !(fields & EXTENTS));
}

static enum heddle_pci_result execute(struct device *device,
				      const struct heddle_pci_control *control)
{
	const struct handler *handler;
	struct command command;
	int error;

	guest_copy(&command.is, &control->command, sizeof(command.is));
	if (command.is.opcode >= ARRAY_SIZE(handlers) || !handlers[command.is.opcode].run)
		return HEDDLE_RESULT_UNKNOWN;
	handler = &handlers[command.is.opcode];
	if (!is_well_formed(device, &command.is, handler->fields))
		return HEDDLE_RESULT_INVALID;
	guest_copy(command.extents, control->extents,
		   command.is.extent_count * sizeof(command.extents[0]));

	diag_set("refused");
	error = handler->run(device, &command);
	if (error && device->options.verbose)
		warnx("command %u gave error %d: %s", command.is.opcode, -error, diag_get());
	switch (error) {
	case 0:
		return HEDDLE_RESULT_OK;
	case -EINVAL:
		return HEDDLE_RESULT_INVALID;
	case -ENOMEM:
		return HEDDLE_RESULT_NO_MEMORY;
	default:
		return HEDDLE_RESULT_FAILED;
	}
}

bool mailbox_serve(struct device *device)
{
	struct heddle_pci_control *control = device->control.cpu;
	u32 asked = guest_read(control->asked);
	enum heddle_pci_result result;

	if (asked == device->answered)
		return false;
	result = execute(device, control);
	device->counts.commands++;
	/* An answer would let the guest reuse pages that the GPU may still reach. */
	if (device->broken)
		return true;
	device->answered = asked;
	guest_write(control->result, result);
	guest_write(control->answered, asked);
	device_raise(device, HEDDLE_VECTOR_COMMAND);
	return true;
}
