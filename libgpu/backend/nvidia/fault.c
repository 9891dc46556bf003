// SPDX-License-Identifier: MIT
/*
 * Faults. RM stops the TSG and writes a number to the notifier. The details take further
 * questions, which a sandbox may refuse; the number alone then decides the kind.
 */
#include "libgpu/backend/nvidia/nvidia.h"

/* The low half of an SM's warp error register. */
#define WARP_ERROR_MASK 0xffff
enum warp_error {
	WARP_OUT_OF_RANGE = 0x0e, /* in shared or local memory */
	WARP_MISALIGNED = 0x0f,
	WARP_WRONG_SPACE = 0x10,
	WARP_MMU_FAULT = 0x17,
	WARP_MMU_REFUSED = 0x20,
};

static enum backend_fault_kind kind_of_xid(u32 xid)
{
	switch (xid) {
	case RM_XID_MMU:
		return BACKEND_FAULT_ADDRESS;
	case RM_XID_EXCEPTION:
	case RM_XID_STOPPED:
		return BACKEND_FAULT_INSTRUCTION;
	case RM_XID_PUSHBUFFER:
	case RM_XID_CLASS:
		return BACKEND_FAULT_COMMAND;
	case RM_XID_IDLE_TIMEOUT:
	case RM_XID_SWITCH_TIMEOUT:
		return BACKEND_FAULT_TIMEOUT;
	default:
		return BACKEND_FAULT_LOST;
	}
}

static enum backend_fault_kind kind_of_warp_error(u32 error)
{
	switch (error) {
	case WARP_MISALIGNED:
		return BACKEND_FAULT_MISALIGNED;
	case WARP_OUT_OF_RANGE:
	case WARP_WRONG_SPACE:
	case WARP_MMU_FAULT:
	case WARP_MMU_REFUSED:
		return BACKEND_FAULT_ADDRESS;
	default:
		return BACKEND_FAULT_INSTRUCTION;
	}
}

static void read_address(struct rm *rm, struct nv_group *group)
{
	for (unsigned int i = 0; i < group->channel_count && !group->fault.address; i++) {
		struct rm_mmu_fault mmu = {};

		if (!rm_control(rm, group->channels[i].handle, RM_GET_MMU_FAULT, &mmu, sizeof(mmu)))
			group->fault.address = (u64)mmu.address_high << 32 | mmu.address_low;
	}
}

static bool find_sm_error(const struct rm_sm_errors *errors, struct backend_fault *fault)
{
	for (u32 i = 0; i < errors->count; i++) {
		u32 error = errors->sms[i].warp & WARP_ERROR_MASK;

		if (error) {
			fault->kind = kind_of_warp_error(error);
			fault->program = errors->sms[i].pc;
			return true;
		}
	}
	return false;
}

static void read_sm_errors(struct nv_device *device, const struct nv_channel *channel,
			   struct backend_fault *fault)
{
	struct rm *rm = &device->rm;
	struct rm_debugger_params params = { .client = rm->client,
					     .compute = channel->compute_object };
	struct rm_sm_errors errors = { .channel = channel->handle };
	u32 debugger, sms = device->base.info.sm_count;

	if (rm_alloc(rm, rm->device, RM_CLASS_DEBUGGER, &params, &debugger))
		return;
	for (; errors.first < sms; errors.first += errors.count) {
		errors.count = min_u64(sms - errors.first, ARRAY_SIZE(errors.sms));
		if (rm_control(rm, debugger, RM_GET_SM_ERRORS, &errors, sizeof(errors)) ||
		    find_sm_error(&errors, fault))
			break;
	}
	rm_free(rm, rm->device, debugger);
}

static void diagnose_locked(struct nv_device *device, struct nv_group *group)
{
	struct backend_fault *fault = &group->fault;

	fault->code = group->notifier->xid;
	fault->kind = kind_of_xid(fault->code);
	if (fault->kind == BACKEND_FAULT_ADDRESS)
		read_address(&device->rm, group);
	/* The compute channels share their SMs' state, so any one of them will do. */
	for (unsigned int i = 0; i < group->channel_count; i++) {
		if (group->channels[i].compute_object) {
			read_sm_errors(device, &group->channels[i], fault);
			break;
		}
	}
	group->diagnosed = true;
}

bool nv_group_fault(struct backend_group *base, struct backend_fault *fault)
{
	struct nv_group *group = NV(group, base);
	struct nv_device *device = nv_group_device(group);

	if (!group->notifier->status)
		return false;
	pthread_mutex_lock(&device->lock);
	if (!group->diagnosed)
		diagnose_locked(device, group);
	*fault = group->fault;
	pthread_mutex_unlock(&device->lock);
	return true;
}
