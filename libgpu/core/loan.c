// SPDX-License-Identifier: MIT
#include "libgpu/core/loan.h"

#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/context.h"
#include "libgpu/core/process.h"
#include "libgpu/core/wait.h"

enum {
	POLL_MICROSECONDS = 100
};

struct binding {
	struct list loan_link, borrower_link;
	struct loan *loan;
	gpu_context *context;
	struct backend_memory *memory; /* the loan's, or its pages pinned again for this device */
	gpu_access access;
};

/* Between two contexts, or if those are NULL, between all on two devices. */
struct peering {
	struct list link;
	const gpu_context *borrower, *lender;
	const struct device *borrowers, *lenders;
};

static struct list loans = LIST_INIT(loans), borrowers = LIST_INIT(borrowers);
static struct list peerings = LIST_INIT(peerings);
static atomic_uint borrower_count;

bool device_reaches(const struct backend_device *device, const struct backend_device *peer)
{
	return device == peer || device->info.capabilities & BACKEND_PEERS;
}

gpu_access terms_allow_locked(const struct terms *terms, const gpu_context *context)
{
	const gpu_context *lender = terms->lender;
	gpu_access access = terms_for_device(terms, context->device->index);

	if (context == lender)
		return GPU_ACCESS_NONE;
	if (access || !lender)
		return access;
	list_for_each(struct peering, peering, &peerings, link)
		if ((peering->borrower == context && peering->lender == lender) ||
		    (peering->borrowers == context->device && peering->lenders == lender->device))
			return GPU_ACCESS_READ_WRITE;
	return GPU_ACCESS_NONE;
}

gpu_context *terms_find_locked(const struct terms *terms, gpu_access access, gpu_context *preferred)
{
	if (preferred && terms_allow_locked(terms, preferred) >= access)
		return preferred;
	list_for_each(gpu_context, context, &borrowers, borrower.link)
		if (terms_allow_locked(terms, context) >= access)
			return context;
	return NULL;
}

static int bind_in(struct backend_space *space, const struct binding *binding)
{
	const struct loan *loan = binding->loan;

	return binding->context->ops->bind(
		space, loan->address, binding->memory, loan->offset, loan->size,
		binding->access == GPU_ACCESS_READ ? BACKEND_BIND_READ_ONLY : 0);
}

static void unbind_in(struct backend_space *space, const struct binding *binding)
{
	binding->context->ops->unbind(space, binding->loan->address, binding->memory,
				      binding->loan->size);
}

static void free_binding(struct binding *binding)
{
	if (binding->memory != binding->loan->memory)
		binding->context->ops->memory_free(binding->memory);
	free(binding);
}

static void take_back(struct binding *binding)
{
	gpu_context *context = binding->context;

	check_note_loan_locked(context, binding->loan->address, binding->loan->size, false);
	unbind_in(context->space, binding);
	list_remove(&binding->loan_link);
	list_remove(&binding->borrower_link);
	free_binding(binding);
}

static gpu_status lend(struct loan *loan, gpu_context *context, gpu_access access)
{
	struct backend_device *device = context->device->backend;
	struct binding *binding = malloc(sizeof(*binding));
	int err = 0;

	if (!binding)
		return status_no_memory();
	*binding = (struct binding){
		.loan = loan, .context = context, .memory = loan->memory, .access = access
	};
	if (!device_reaches(device, loan->memory->device))
		err = context->ops->memory_pin(device, loan->cpu, loan->size, &binding->memory);
	err = err ?: bind_in(context->space, binding);
	if (err) {
		free_binding(binding);
		return status_from_errno(err);
	}
	list_append(&loan->bindings, &binding->loan_link);
	list_append(&context->borrower.bindings, &binding->borrower_link);
	check_note_loan_locked(context, loan->address, loan->size, true);
	context->host_allocations += !!loan->cpu;
	return GPU_OK;
}

static gpu_status update(struct loan *loan, gpu_context *context)
{
	gpu_access access = terms_allow_locked(&loan->terms, context);
	gpu_status status;

	list_for_each(struct binding, binding, &loan->bindings, loan_link) {
		if (binding->context != context)
			continue;
		if (binding->access == access)
			return GPU_OK;
		take_back(binding);
	}
	status = access ? lend(loan, context, access) : GPU_OK;
	/* Nobody asked for host memory here, and a context that is lost stands in nobody's way. */
	return loan->cpu || status == GPU_FAULT_DEVICE_LOST ? GPU_OK : status;
}

/* These go on after a failure, so that what should be taken back is. */
static gpu_status update_loan(struct loan *loan)
{
	gpu_status status = GPU_OK;

	list_for_each(gpu_context, context, &borrowers, borrower.link)
		status = update(loan, context) ?: status;
	return status;
}

static gpu_status update_all(void)
{
	gpu_status status = GPU_OK;

	list_for_each(struct loan, loan, &loans, link)
		status = update_loan(loan) ?: status;
	return status;
}

gpu_status loan_open_locked(struct loan *loan, const struct loan *model)
{
	gpu_status status;

	*loan = *model;
	list_init(&loan->bindings);
	list_append(&loans, &loan->link);
	status = update_loan(loan);
	if (status)
		loan_close_locked(loan);
	return status;
}

void loan_close_locked(struct loan *loan)
{
	list_for_each(struct binding, binding, &loan->bindings, loan_link)
		take_back(binding);
	list_remove(&loan->link);
	loan->memory = NULL;
}

gpu_status loan_change_locked(struct loan *loan, struct terms terms)
{
	struct terms before = loan->terms;
	gpu_status status;

	loan->terms = terms;
	status = update_loan(loan);
	if (status) {
		loan->terms = before;
		update_loan(loan);
	}
	return status;
}

/* A fault has ended the work as well as finishing would have. */
static gpu_status wait_despite_fault(gpu_context *context)
{
	gpu_status status = wait_for_streams(context, false, WAIT_SPIN);

	return status >= GPU_FAULT_ADDRESS ? GPU_OK : status;
}

gpu_status terms_wait(const struct terms *terms)
{
	gpu_status status = GPU_OK;

	process_lock(LOCK_LOANS);
	for (struct list *link = borrowers.next; link != &borrowers && !status; link = link->next) {
		gpu_context *context = container_of(link, gpu_context, borrower.link);

		if (!terms_allow_locked(terms, context))
			continue;
		context->borrower.waiters++;
		process_unlock(LOCK_LOANS);
		status = wait_despite_fault(context);
		process_lock(LOCK_LOANS);
		context->borrower.waiters--;
	}
	process_unlock(LOCK_LOANS);
	return status;
}

bool loans_have_several_borrowers(void)
{
	return borrower_count > 1;
}

gpu_status borrower_join(gpu_context *context)
{
	gpu_status status = GPU_OK;

	process_lock(LOCK_LOANS);
	list_init(&context->borrower.bindings);
	list_append(&borrowers, &context->borrower.link);
	borrower_count++;
	list_for_each(struct loan, loan, &loans, link)
		status = status ?: update(loan, context);
	process_unlock(LOCK_LOANS);
	return status;
}

static void end_peering(struct peering *peering)
{
	list_remove(&peering->link);
	free(peering);
}

/* What it lends ends with its buffers. */
void borrower_leave(gpu_context *context)
{
	if (!context->borrower.link.next)
		return;
	process_lock(LOCK_LOANS);
	while (context->borrower.waiters) {
		process_unlock(LOCK_LOANS);
		usleep(POLL_MICROSECONDS);
		process_lock(LOCK_LOANS);
	}
	list_remove(&context->borrower.link);
	borrower_count--;
	list_for_each(struct binding, binding, &context->borrower.bindings, borrower_link)
		take_back(binding);
	list_for_each(struct peering, peering, &peerings, link)
		if (peering->borrower == context || peering->lender == context)
			end_peering(peering);
	process_unlock(LOCK_LOANS);
}

gpu_status borrower_move(gpu_context *context, struct backend_space *space)
{
	struct list *bindings = &context->borrower.bindings;
	const struct binding *failed = NULL;
	int err = 0;

	process_lock(LOCK_LOANS);
	list_for_each(struct binding, binding, bindings, borrower_link) {
		err = bind_in(space, binding);
		if (err) {
			failed = binding;
			break;
		}
	}
	list_for_each(struct binding, binding, bindings, borrower_link) {
		if (binding == failed)
			break;
		unbind_in(err ? space : context->space, binding);
	}
	if (!err)
		context->space = space;
	process_unlock(LOCK_LOANS);
	return status_from_errno(err);
}

static struct peering *find_peering(const struct peering *model)
{
	list_for_each(struct peering, peering, &peerings, link)
		if (peering->borrower == model->borrower && peering->lender == model->lender &&
		    peering->borrowers == model->borrowers && peering->lenders == model->lenders)
			return peering;
	return NULL;
}

static gpu_status set_peering_locked(const struct peering *model, bool on)
{
	struct peering *peering = find_peering(model);
	gpu_status status = GPU_OK;

	if (on ? peering && model->borrower : !peering)
		return diag(GPU_ERROR_STATE, "access to that peer is %s already",
			    on ? "on" : "off");
	if (on) {
		peering = malloc(sizeof(*peering));
		if (!peering)
			return status_no_memory();
		*peering = *model;
		list_append(&peerings, &peering->link);
		status = update_all();
	}
	if (!on || status) {
		end_peering(peering);
		update_all();
	}
	return status;
}

static gpu_status set_peering(const struct peering *model, const struct device *device,
			      const struct device *peer, bool on)
{
	gpu_status status;

	if (!device_reaches(device->backend, peer->backend))
		return diag(GPU_ERROR_NOT_SUPPORTED, "device %u cannot reach the VRAM of device %u",
			    device->index, peer->index);
	process_lock(LOCK_LOANS);
	status = set_peering_locked(model, on);
	process_unlock(LOCK_LOANS);
	return status;
}

gpu_status gpu_context_reach(gpu_context *context, gpu_context *peer, bool on)
{
	gpu_status status =
		handle_check(&context_pool, context) ?: handle_check(&context_pool, peer);

	if (!status && context == peer)
		return diag(GPU_ERROR_INVALID_VALUE, "a context is not its own peer");
	if (!status && !on)
		status = wait_despite_fault(context);
	return status ?:
			set_peering(&(struct peering){ .borrower = context, .lender = peer },
				    context->device, peer->device, on);
}

gpu_status gpu_device_reach(unsigned int index, unsigned int peer_index, bool on)
{
	struct device *device, *peer;
	gpu_status status = device_get(index, &device) ?: device_get(peer_index, &peer);

	if (!status && !on)
		status = terms_wait(&(struct terms){ .readers = UINT64_C(1) << index });
	return status ?:
			set_peering(&(struct peering){ .borrowers = device, .lenders = peer },
				    device, peer, on);
}

gpu_status gpu_device_can_reach(unsigned int index, unsigned int peer_index, bool *can)
{
	struct device *device, *peer;
	gpu_status status = can ? device_get(index, &device) : status_null("can");

	status = status ?: device_get(peer_index, &peer);
	if (!status)
		*can = device_reaches(device->backend, peer->backend);
	return status;
}

void loans_disown(void)
{
	list_init(&loans);
	list_init(&borrowers);
	list_init(&peerings);
	borrower_count = 0;
}
