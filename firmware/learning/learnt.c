#include "learnt.h"

#include <string.h>

static const fw_example factory[] = FW_FACTORY_EXAMPLES;
#define FACTORY_COUNT (sizeof factory / sizeof *factory)

void fw_learnt_reset(fw_learnt *learnt) {
    static const uint8_t flags[FW_FACTORY_SLOTS] = FW_FACTORY_FLAGS;
    memset(learnt, 0, sizeof *learnt);
    memcpy(learnt->flags, flags, sizeof flags);
}

const char *fw_learnt_label(const fw_learnt *learnt, int slot) {
    return slot < FW_FACTORY_SLOTS ? fw_model(labels)[slot] : learnt->labels[slot - FW_FACTORY_SLOTS];
}

int fw_learnt_find(const fw_learnt *learnt, const char *label, unsigned size) {
    for (int slot = 0; size && slot < FW_SLOTS; slot++) {
        const char *own = fw_learnt_label(learnt, slot);
        if (strlen(own) == size && !memcmp(own, label, size)) return slot;
    }
    return -1;
}

int fw_learnt_open(fw_learnt *learnt, const char *label, unsigned size, unsigned flags) {
    int slot = fw_learnt_find(learnt, label, size);
    const int fits = size && size < FW_LABEL_BYTES && !memchr(label, 0, size);
    for (int spare = FW_FACTORY_SLOTS; slot < 0 && fits && spare < FW_SLOTS; spare++) {
        if (!learnt->flags[spare]) memcpy(learnt->labels[(slot = spare) - FW_FACTORY_SLOTS], label, size);
    }
    if (slot >= 0) learnt->flags[slot] |= (uint8_t)(FW_SLOT_IN_USE | FW_SLOT_TAUGHT | (flags & FW_SLOT_WATCHED));
    return slot;
}

int fw_learnt_add(fw_learnt *learnt, int slot, const int8_t *embedding) {
    if (learnt->examples == FW_MAX_EXAMPLES) return 0;
    fw_example *example = &learnt->example[learnt->examples++];
    example->slot = (uint8_t)slot;
    memcpy(example->embedding, embedding, FW_EMBEDDING);
    return 1;
}

int fw_learnt_forget(fw_learnt *learnt, int slot) {
    unsigned others = 0, kept = 0;
    for (int other = 0; other < FW_SLOTS; other++) others += other != slot && learnt->flags[other];
    if (others < 2) return 0;
    learnt->flags[slot] = 0;
    if (slot >= FW_FACTORY_SLOTS) memset(learnt->labels[slot - FW_FACTORY_SLOTS], 0, FW_LABEL_BYTES);
    for (unsigned i = 0; i < learnt->examples; i++) {
        if (learnt->example[i].slot != slot) learnt->example[kept++] = learnt->example[i];
    }
    learnt->examples = (uint16_t)kept;
    return 1;
}

unsigned fw_learnt_count(const fw_learnt *learnt) { return FACTORY_COUNT + learnt->examples; }

const fw_example *fw_learnt_example(const fw_learnt *learnt, unsigned index) {
    return index < FACTORY_COUNT ? &factory[index] : &learnt->example[index - FACTORY_COUNT];
}
