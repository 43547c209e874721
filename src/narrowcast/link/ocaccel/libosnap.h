// The calls of OC-Accel's libosnap that the ocaccel device makes. An int result is 0 for success.
#pragma once

#include <cstdint>

extern "C" {

struct snap_card;
struct snap_action;

snap_card* snap_card_alloc_dev(const char* path, uint16_t vendor, uint16_t device);
void snap_card_free(snap_card* card);
snap_action* snap_attach_action(snap_card* card, uint32_t type, int flags, int timeout_seconds);
int snap_detach_action(snap_action* action);
uint32_t snap_action_get_pasid(snap_card* card);
int snap_action_read32(snap_card* card, uint64_t offset, uint32_t* value);
int snap_action_write32(snap_card* card, uint64_t offset, uint32_t value);
}
