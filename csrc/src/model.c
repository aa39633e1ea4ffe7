/* The model file; docs/model-format.md gives its bytes. */
#include "band_filter.h"
#include "crc32.h"
#include "decoder.h"
#include "fixed.h"
#include "solver.h"
#include "stream.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Models are read in place, which needs a little-endian processor."
#endif

enum { FORMAT_VERSION = 1, CHUNK_ALIGNMENT = 8 };
/* The names come first, and then each branch's chunks. */
enum { BRANCH, WEIGHTS, CLASSIFIER, STATISTICS, PER_BRANCH };
enum { MAX_CHUNKS = 1 + EAAD_MAX_BRANCHES * PER_BRANCH };
static const char BRANCH_TAGS[PER_BRANCH][5] = {"BRCH", "WGHT", "CLSF", "STAT"};
static const char MAGIC[] = "EAAD";

typedef struct {
    char magic[4];
    uint32_t version;
    uint32_t file_bytes;
    uint32_t crc; /* of all that follows */
} file_header;

typedef struct {
    char tag[4];
    uint32_t bytes;
} chunk_header;

typedef struct {
    const void *data; /* NULL if absent */
    size_t bytes;
} chunk;

_Static_assert(sizeof(eaad_branch) == 192, "the BRCH chunk is this struct, so it must not change");

eaad_model eaad_model_blank(uint32_t n_channels, const char *channel_names) {
    bool average = n_channels >= MIN_AVERAGED_CHANNELS;
    eaad_branch plain = {
        .kind = EAAD_RECONSTRUCTION,
        .front_end = {.rate_hz = 32, .order = 2, .n_bands = 1, .bands = {{1000, 9000}}},
        .reference = average ? EAAD_REFERENCE_AVERAGE : EAAD_REFERENCE_RECORDED,
        .n_lags = 9,
        .rms_q16 = ONE_Q16 * 28 / 100};
    eaad_branch whitened = {
        .kind = EAAD_WHITENED,
        .front_end = {.rate_hz = 32, .order = 2, .n_bands = 1, .bands = {{250, 15500}}},
        .n_lags = 5,
        .rms_q16 = ONE_Q16 * 12 / 100};
    eaad_branch self_taught = {
        .kind = EAAD_SELF_TAUGHT,
        .front_end = {.rate_hz = 64, .order = 2, .n_bands = 1, .bands = {{12000, 30000}}},
        .n_classes = EAAD_MAX_TALKERS};
    return (eaad_model){.n_channels = n_channels,
                        .channel_names = channel_names,
                        .branch = plain,
                        .n_companions = 2,
                        .companions = {{.branch = whitened}, {.branch = self_taught}}};
}

void eaad_model_add_self_taught(eaad_model *model) {
    if (model->n_companions != 1) return;
    model->companions[model->n_companions++] =
        eaad_model_blank(model->n_channels, NULL).companions[1];
}

eaad_model eaad_model_part(const eaad_model *model, size_t index) {
    eaad_companion own = {model->branch, model->weights, model->classifier, model->statistics};
    const eaad_companion *part = index ? &model->companions[index - 1] : &own;
    return (eaad_model){.n_channels = model->n_channels,
                        .channel_names = model->channel_names,
                        .branch = part->branch,
                        .weights = part->weights,
                        .classifier = part->classifier,
                        .statistics = part->statistics};
}

void eaad_model_set_part(eaad_model *model, size_t index, const eaad_model *part) {
    if (index) {
        model->companions[index - 1] =
            (eaad_companion){part->branch, part->weights, part->classifier, part->statistics};
        return;
    }
    model->branch = part->branch;
    model->weights = part->weights;
    model->classifier = part->classifier;
    model->statistics = part->statistics;
}

eaad_status eaad_model_measure(const eaad_branch *b, uint32_t n_channels,
                               eaad_model_lengths *lengths) {
    const decoder *kind = eaad_decoder_of(b->kind);
    *lengths = (eaad_model_lengths){0};
    if (!is_valid_channel_count(n_channels)) return EAAD_E_CHANNELS;
    if (!kind) return EAAD_E_KIND;
    eaad_status status = eaad_front_end_check(&b->front_end);
    if (status != EAAD_OK) return status;
    bool classes_fit = kind->hears ? b->n_classes == 0 || b->kind == EAAD_MUSIC
                                   : b->n_classes >= 2 && b->n_classes <= EAAD_MAX_DIRECTIONS;
    bool in_range = b->reference <= EAAD_REFERENCE_AVERAGE && b->n_lags <= EAAD_MAX_LAGS &&
                    b->n_filters <= EAAD_MAX_FILTERS && b->strength_q16 <= ONE_Q16 &&
                    b->level_q16 <= ONE_Q16 && b->rms_q16 <= ONE_Q16;
    return classes_fit && in_range && kind->measure(b, n_channels, lengths) ? EAAD_OK : EAAD_E_ARG;
}

/* Companions go with a reconstruction, in this order. A self-taught branch cannot be alone. */
static bool belongs_at(const eaad_model *model, uint32_t kind, size_t index) {
    static const uint32_t ORDER[EAAD_MAX_BRANCHES] = {EAAD_RECONSTRUCTION, EAAD_WHITENED,
                                                      EAAD_SELF_TAUGHT};
    return model->n_companions ? kind == ORDER[index] : kind != EAAD_SELF_TAUGHT;
}

eaad_status eaad_model_check(const eaad_model *model) {
    if (model->n_companions >= EAAD_MAX_BRANCHES) return EAAD_E_ARG;
    for (size_t i = 0; i <= model->n_companions; i++) {
        eaad_model part = eaad_model_part(model, i);
        eaad_model_lengths lengths;
        eaad_status status = eaad_model_measure(&part.branch, part.n_channels, &lengths);
        if (status != EAAD_OK) return status;
        if (!belongs_at(model, part.branch.kind, i)) return EAAD_E_ARG;
        if (!eaad_decoder_of(part.branch.kind)->accepts(&part)) return EAAD_E_DAMAGED;
    }
    return EAAD_OK;
}

static const char *tag_of(size_t index) {
    return index ? BRANCH_TAGS[(index - 1) % PER_BRANCH] : "CHAN";
}

/* The chunks that a model's settings call for. */
static eaad_status list_chunks(const eaad_model *model, chunk *chunks) {
    size_t name_bytes = 0;
    for (uint32_t ended = 0; ended < model->n_channels; name_bytes++)
        ended += model->channel_names[name_bytes] == '\0';
    chunks[0] = (chunk){model->channel_names, name_bytes};
    for (size_t i = 0; i <= model->n_companions; i++) {
        eaad_model part = eaad_model_part(model, i);
        eaad_model_lengths n;
        eaad_status status = eaad_model_measure(&part.branch, part.n_channels, &n);
        if (status != EAAD_OK) return status;
        chunk *own = chunks + 1 + i * PER_BRANCH;
        own[BRANCH] =
            (chunk){i ? &model->companions[i - 1].branch : &model->branch, sizeof part.branch};
        own[WEIGHTS] = (chunk){part.weights, n.weights * sizeof *part.weights};
        own[CLASSIFIER] = (chunk){part.classifier, n.classifier * sizeof *part.classifier};
        own[STATISTICS] = (chunk){part.statistics, n.statistics * sizeof *part.statistics};
    }
    return EAAD_OK;
}

static size_t stored_bytes(size_t payload_bytes) {
    return sizeof(chunk_header) + round_up(payload_bytes, CHUNK_ALIGNMENT);
}

size_t eaad_model_write(const eaad_model *model, void *file, size_t capacity) {
    if (eaad_model_check(model) != EAAD_OK || !model->channel_names) return 0;
    chunk chunks[MAX_CHUNKS] = {{0}};
    list_chunks(model, chunks);
    size_t total = sizeof(file_header);
    for (size_t i = 0; i < MAX_CHUNKS; i++)
        total += chunks[i].data ? stored_bytes(chunks[i].bytes) : 0;
    if (capacity < total) return total;

    uint8_t *body = (uint8_t *)memset(file, 0, total) + sizeof(file_header), *at = body;
    for (size_t i = 0; i < MAX_CHUNKS; i++) {
        if (!chunks[i].data) continue;
        chunk_header header = {.bytes = (uint32_t)chunks[i].bytes};
        memcpy(header.tag, tag_of(i), sizeof header.tag);
        memcpy(at, &header, sizeof header);
        memcpy(at + sizeof header, chunks[i].data, chunks[i].bytes);
        at += stored_bytes(chunks[i].bytes);
    }
    file_header header = {.version = FORMAT_VERSION,
                          .file_bytes = (uint32_t)total,
                          .crc = crc32_of(body, (size_t)(at - body))};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    memcpy(file, &header, sizeof header);
    return total;
}

static eaad_status find_chunks(const uint8_t *file, size_t file_bytes, chunk *chunks) {
    file_header header;
    if (file_bytes < sizeof header.magic || memcmp(file, MAGIC, sizeof header.magic) != 0)
        return EAAD_E_NOT_MODEL;
    if (file_bytes < sizeof header) return EAAD_E_DAMAGED;
    memcpy(&header, file, sizeof header);
    if (header.version > FORMAT_VERSION) return EAAD_E_VERSION;
    if (header.version == 0 || header.file_bytes != file_bytes ||
        file_bytes % CHUNK_ALIGNMENT != 0 ||
        header.crc != crc32_of(file + sizeof header, file_bytes - sizeof header))
        return EAAD_E_DAMAGED;

    size_t at = sizeof header;
    for (size_t i = 0; i < MAX_CHUNKS && at < file_bytes; i++) {
        chunk_header next;
        memcpy(&next, file + at, sizeof next);
        if (memcmp(next.tag, tag_of(i), sizeof next.tag) != 0) continue;
        if (next.bytes > file_bytes - at - sizeof next) return EAAD_E_DAMAGED;
        chunks[i] = (chunk){file + at + sizeof next, next.bytes};
        at += stored_bytes(next.bytes);
    }
    return at == file_bytes ? EAAD_OK : EAAD_E_DAMAGED;
}

/* False unless each branch starts with its settings, and none is skipped. */
static bool gather_branches(eaad_model *model, const chunk *chunks) {
    size_t n_branches = 0;
    for (size_t i = 0; i < EAAD_MAX_BRANCHES; i++) {
        const chunk *own = chunks + 1 + i * PER_BRANCH;
        eaad_model part = {.weights = own[WEIGHTS].data,
                           .classifier = own[CLASSIFIER].data,
                           .statistics = own[STATISTICS].data};
        if (!own[BRANCH].data && !part.weights && !part.classifier && !part.statistics) continue;
        if (own[BRANCH].bytes != sizeof part.branch || i != n_branches++) return false;
        memcpy(&part.branch, own[BRANCH].data, sizeof part.branch);
        eaad_model_set_part(model, i, &part);
        model->n_companions = (uint32_t)i;
    }
    return n_branches > 0;
}

eaad_status eaad_model_read(eaad_model *out, const void *file, size_t file_bytes) {
    if ((uintptr_t)file % CHUNK_ALIGNMENT != 0) return EAAD_E_MEM;
    chunk found[MAX_CHUNKS] = {{0}}, expected[MAX_CHUNKS] = {{0}};
    eaad_status status = find_chunks(file, file_bytes, found);
    if (status != EAAD_OK) return status;

    eaad_model model = {.channel_names = found[0].data};
    if (!gather_branches(&model, found)) return EAAD_E_DAMAGED;
    for (size_t i = 0; i < found[0].bytes; i++) model.n_channels += model.channel_names[i] == '\0';
    status = list_chunks(&model, expected);
    if (status != EAAD_OK) return status == EAAD_E_KIND ? status : EAAD_E_DAMAGED;
    for (size_t i = 0; i < MAX_CHUNKS; i++)
        if (found[i].data && found[i].bytes != expected[i].bytes) return EAAD_E_DAMAGED;
    if (eaad_model_check(&model) != EAAD_OK) return EAAD_E_DAMAGED;
    *out = model;
    return EAAD_OK;
}
