/* Outputs whose size depends on the data.
 *
 * LiteRT's CompiledModel writes each output into the caller's buffer, and refuses a tensor that an operator sizes as
 * it runs. It does take the output of a later operator. So a copy of the file gets a CAST, which changes nothing,
 * after each such output. */
#include "api.h"
#include "flatbuffer.h"

enum { CAST = 53, ALWAYS = 0, ALIGNMENT = 64, ROOM_FOR_TABLES = 512, ROOM_FOR_A_CAST = 128 };

/* Operators that size their output as they run, unless these operands (a bit for each) are constants. */
static const struct {
    uint32_t code, operands;
} SIZERS[] = {
    {22, 2},       /* RESHAPE */
    {23, 2},       /* RESIZE_BILINEAR */
    {34, 2},       /* PAD */
    {45, 14},      /* STRIDED_SLICE */
    {48, 2},       /* TOPK_V2 */
    {60, 2},       /* PADV2 */
    {65, 6},       /* SLICE */
    {67, 1},       /* TRANSPOSE_CONV */
    {68, 2},       /* SPARSE_TO_DENSE */
    {69, 2},       /* TILE */
    {70, 2},       /* EXPAND_DIMS */
    {85, 2},       /* ONE_HOT */
    {94, 1},       /* FILL */
    {96, 7},       /* RANGE */
    {97, 2},       /* RESIZE_NEAREST_NEIGHBOR */
    {100, 2},      /* MIRROR_PAD */
    {102, 6},      /* SPLIT_V */
    {103, ALWAYS}, /* UNIQUE */
    {109, ALWAYS}, /* WHERE */
    {118, ALWAYS}, /* IF */
    {119, ALWAYS}, /* WHILE */
    {120, 4},      /* NON_MAX_SUPPRESSION_V4 */
    {121, 4},      /* NON_MAX_SUPPRESSION_V5 */
    {122, 4},      /* SCATTER_ND */
    {125, 2},      /* SEGMENT_SUM */
    {130, 2},      /* BROADCAST_TO */
};

typedef struct {
    FILE *file;
    uint32_t model, graph, graph_number;
    uint32_t codes, graphs, buffers, tensors, operators, outputs; /* vectors */
} Source;

static bool is_constant(const Source *source, uint32_t index) {
    FILE *file = source->file;
    uint32_t tensor = member(file, source->tensors, index);
    uint32_t buffer = member(file, source->buffers, word(file, field(file, tensor, TENSOR_BUFFER)));
    return word(file, vector(file, buffer, BUFFER_DATA)) || word(file, field(file, buffer, BUFFER_OFFSET)) > 1;
}

static bool sizes_as_it_runs(const Source *source, uint32_t op) {
    FILE *file = source->file;
    uint32_t code = member(file, source->codes, word(file, field(file, op, OPERATOR_CODE)));
    uint32_t number = word(file, field(file, code, CODE_NUMBER)), byte = field(file, code, CODE_BYTE);
    if (!number && byte) number = number_at(file, byte, 1); /* older files have only this */
    for (size_t i = 0; i < COUNT(SIZERS); i++) {
        if (SIZERS[i].code != number) continue;
        uint32_t inputs = vector(file, op, OPERATOR_INPUTS), at;
        for (uint32_t operand = 0; operand < 4 && (at = element(file, inputs, operand)); operand++)
            if (SIZERS[i].operands >> operand & 1 && !is_constant(source, word(file, at))) return true;
        return SIZERS[i].operands == ALWAYS;
    }
    return false;
}

static bool holds(FILE *file, uint32_t list, uint32_t number) {
    for (uint32_t i = 0, at; (at = element(file, list, i)); i++)
        if (word(file, at) == number) return true;
    return false;
}

static bool is_free(const Source *source, uint32_t index) {
    FILE *file = source->file;
    return holds(file, vector(file, member(file, source->tensors, index), TENSOR_FREE_SHAPE), (uint32_t)-1);
}

/* A FlatBuffer points only forwards, so the new tables go before the old file, which begins at `shift`. */
typedef struct {
    char *bytes;
    uint32_t used, shift;
} Front;

static void put(Front *front, uint32_t at, uint32_t number) { memcpy(front->bytes + at, &number, WORD); }

static void point(Front *front, uint32_t at, uint32_t target) { put(front, at, target - at); }

/* Make a table, to which `from` points, with a word for each slot in the mask. Returns where slot 0 is. */
static uint32_t new_table(Front *front, uint32_t from, uint32_t slots, uint32_t mask) {
    uint16_t layout[2 + MODEL_SLOTS] = {(uint16_t)(WORD + 2 * slots), (uint16_t)(WORD + WORD * slots)};
    for (uint32_t slot = 0; slot < slots; slot++) layout[2 + slot] = mask >> slot & 1 ? WORD + WORD * slot : 0;
    memcpy(front->bytes + front->used, layout, sizeof layout);
    uint32_t table = front->used + (uint32_t)sizeof layout;
    put(front, table, sizeof layout);
    point(front, from, table);
    front->used = table + layout[1];
    return table + WORD;
}

/* A table whose slots point where an old one's do. */
static uint32_t copy_table(Front *front, FILE *file, uint32_t from, uint32_t old, uint32_t slots) {
    uint32_t mask = 0;
    for (uint32_t slot = 0; slot < slots; slot++) mask |= (uint32_t)(field(file, old, slot) != 0) << slot;
    uint32_t first = new_table(front, from, slots, mask);
    for (uint32_t slot = 0; slot < slots; slot++)
        point(front, first + WORD * slot, front->shift + vector(file, old, slot));
    return first;
}

/* A vector of an old one's tables, if any, and room for more. Returns where that room is. */
static uint32_t extend(Front *front, FILE *file, uint32_t from, uint32_t old, uint32_t more) {
    uint32_t list = front->used, count = word(file, old);
    point(front, from, list);
    put(front, list, count + more);
    for (uint32_t i = 0; i < count; i++) point(front, list + WORD + WORD * i, front->shift + member(file, old, i));
    front->used += WORD + WORD * (count + more);
    return list + WORD + WORD * count;
}

static void rename_operand(Front *front, const Source *source, uint32_t old, uint32_t new) {
    FILE *file = source->file;
    for (uint32_t i = 0, op; (op = member(file, source->operators, i)); i++)
        for (uint32_t side = OPERATOR_INPUTS; side <= OPERATOR_OUTPUTS; side++)
            for (uint32_t k = 0, at; (at = element(file, vector(file, op, side), k)); k++)
                if (word(file, at) == old) put(front, front->shift + at, new);
}

/* Each of these outputs keeps its number, for the signature's sake. The operators get a twin of it, which is cast. */
static void *with_casts(const Source *source, const uint32_t *outputs, uint32_t count, size_t *size) {
    FILE *file = source->file;
    for (uint32_t i = 0, buffer; (buffer = member(file, source->buffers, i)); i++)
        if (word(file, field(file, buffer, BUFFER_OFFSET)) > 1) return NULL; /* such places count from the start */
    uint64_t length = fseek(file, 0, SEEK_END) == 0 ? (uint64_t)ftell(file) : 0;
    uint64_t words = (uint64_t)word(file, source->codes) + word(file, source->graphs) + word(file, source->tensors) +
                     word(file, source->operators);
    uint64_t shift = (ROOM_FOR_TABLES + WORD * words + (uint64_t)ROOM_FOR_A_CAST * count) / ALIGNMENT * ALIGNMENT;
    if (WORD * words > length || shift + length > INT32_MAX) return NULL;
    Front front = {allocate(*size = (size_t)(shift + length)), 2 * WORD, (uint32_t)shift};
    if (fseek(file, 0, SEEK_SET) != 0 || !fread(front.bytes + shift, (size_t)length, 1, file))
        fail("bad_model", "Cannot read all of the model.");
    memcpy(front.bytes + WORD, front.bytes + shift + WORD, WORD); /* the format's mark */

    uint32_t model = copy_table(&front, file, 0, source->model, MODEL_SLOTS);
    put(&front, model + WORD * MODEL_VERSION, word(file, field(file, source->model, MODEL_VERSION)));
    uint32_t code = extend(&front, file, model + WORD * MODEL_CODES, source->codes, 1);
    code = new_table(&front, code, CODE_SLOTS, 1 << CODE_BYTE | 1 << CODE_NUMBER);
    put(&front, code + WORD * CODE_BYTE, CAST);
    put(&front, code + WORD * CODE_NUMBER, CAST);
    uint32_t graph = extend(&front, file, model + WORD * MODEL_GRAPHS, source->graphs, 0);
    graph -= WORD * (word(file, source->graphs) - source->graph_number);
    graph = copy_table(&front, file, graph, source->graph, GRAPH_SLOTS);
    uint32_t twins = extend(&front, file, graph + WORD * GRAPH_TENSORS, source->tensors, count);
    uint32_t casts = extend(&front, file, graph + WORD * GRAPH_OPERATORS, source->operators, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t twin = word(file, source->tensors) + i;
        point(&front, twins + WORD * i, front.shift + member(file, source->tensors, outputs[i]));
        rename_operand(&front, source, outputs[i], twin);
        uint32_t cast = new_table(&front, casts + WORD * i, OPERATOR_SLOTS, (1 << OPERATOR_SLOTS) - 1);
        put(&front, cast + WORD * OPERATOR_CODE, word(file, source->codes));
        put(&front, extend(&front, file, cast + WORD * OPERATOR_INPUTS, 0, 1), twin);
        put(&front, extend(&front, file, cast + WORD * OPERATOR_OUTPUTS, 0, 1), outputs[i]);
    }
    return front.bytes;
}

void *file_with_casts(const char *path, const char *signature, FreeOutputs *found, size_t *size) {
    FILE *file = open_tflite(path);
    Source source = {.file = file, .model = number_at(file, 0, WORD), .graph_number = graph_number(file, signature)};
    source.codes = vector(file, source.model, MODEL_CODES);
    source.graphs = vector(file, source.model, MODEL_GRAPHS);
    source.buffers = vector(file, source.model, MODEL_BUFFERS);
    source.graph = member(file, source.graphs, source.graph_number);
    source.tensors = vector(file, source.graph, GRAPH_TENSORS);
    source.operators = vector(file, source.graph, GRAPH_OPERATORS);
    source.outputs = vector(file, source.graph, GRAPH_OUTPUTS);

    uint32_t refused[MOST_FREE_OUTPUTS], count = 0;
    for (uint32_t i = 0, at; i < MOST_FREE_OUTPUTS && (at = element(file, source.outputs, i)); i++)
        found->any |= found->each[i] = is_free(&source, word(file, at));
    for (uint32_t i = 0, op; found->any && (op = member(file, source.operators, i)); i++) {
        if (!sizes_as_it_runs(&source, op)) continue;
        found->by_data = true;
        for (uint32_t k = 0, at; (at = element(file, vector(file, op, OPERATOR_OUTPUTS), k)); k++) {
            uint32_t made = word(file, at);
            if (count < COUNT(refused) && holds(file, source.outputs, made) && is_free(&source, made))
                refused[count++] = made;
        }
    }
    void *copy = count ? with_casts(&source, refused, count, size) : NULL;
    if (count && !copy)
        fail("unsupported_op", "An output's size depends on the data. The runner can give LiteRT such a model only if "
                               "it is under 2 GB, with its weights inside the FlatBuffer.");
    fclose(file);
    return copy;
}
