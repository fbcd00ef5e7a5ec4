/* Everything that a device has learnt. It is stored, and sent to the host, as it lies in memory, so
 * any change to it is a new FW_STORE_FORMAT. hopfkit's device/learnt.py reads it. */
#ifndef FW_LEARNT_H
#define FW_LEARNT_H

#include "../config.h"

/* A class keeps its slot for good: the factory's come first, and then FW_SPARE_SLOTS for new ones. */
#define FW_SLOTS (FW_FACTORY_SLOTS + FW_SPARE_SLOTS)

enum { FW_SLOT_IN_USE = 1, FW_SLOT_TAUGHT = 2, FW_SLOT_WATCHED = 4 };

typedef struct {
    uint8_t slot;
    int8_t embedding[FW_EMBEDDING];
} fw_example;

typedef struct {
    uint16_t examples;
    uint8_t method;  /* 0 while the factory's head is in use */
    uint8_t outputs; /* of the head */
    int32_t hidden_shift, output_shift;
    int32_t hidden_bias[FW_HIDDEN], output_bias[FW_SLOTS]; /* with the inputs' zero points folded in */
    int8_t hidden[FW_HIDDEN][FW_EMBEDDING], output[FW_SLOTS][FW_HIDDEN];
    uint8_t output_slot[FW_SLOTS], flags[FW_SLOTS];
    char labels[FW_SPARE_SLOTS][FW_LABEL_BYTES];
    fw_example example[FW_MAX_EXAMPLES];
} fw_learnt;

void fw_learnt_reset(fw_learnt *learnt);

const char *fw_learnt_label(const fw_learnt *learnt, int slot);

/* The slot with this label, or -1. */
int fw_learnt_find(const fw_learnt *learnt, const char *label, unsigned size);

/* The same, taking a spare slot for a new label. -1 if there is none, or the label does not fit. */
int fw_learnt_open(fw_learnt *learnt, const char *label, unsigned size, unsigned flags);

/* These return 0 if the store is full, or if fewer than two classes would remain. */
int fw_learnt_add(fw_learnt *learnt, int slot, const int8_t *embedding);
int fw_learnt_forget(fw_learnt *learnt, int slot);

/* The factory's examples, which keep its classes from being forgotten, and then the taught ones. */
unsigned fw_learnt_count(const fw_learnt *learnt);
const fw_example *fw_learnt_example(const fw_learnt *learnt, unsigned index);

#endif
